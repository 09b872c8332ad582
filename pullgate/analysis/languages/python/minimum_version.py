"""Finds new Python code that the oldest version in the project's `requires-python` can't run."""

import re
from collections.abc import Iterable

from pullgate.analysis import paths
from pullgate.analysis.languages.manifests import nearest_files
from pullgate.analysis.patterns import compiled
from pullgate.analysis.rule import Hit
from pullgate.analysis.syntax.source import Source
from pullgate.analysis.syntax.tasks import Task
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot

_ADDED_IN = {
    9: "zoneinfo graphlib functools.cache typing.Annotated asyncio.to_thread",
    10: "typing.ParamSpec typing.TypeAlias typing.TypeGuard typing.Concatenate itertools.pairwise "
    "contextlib.aclosing types.UnionType types.NoneType",
    11: "tomllib datetime.UTC enum.StrEnum asyncio.TaskGroup asyncio.timeout contextlib.chdir typing.Self "
    "typing.Never typing.NotRequired typing.Required typing.LiteralString typing.Unpack typing.assert_never",
    12: "typing.override typing.TypeAliasType itertools.batched",
    13: "typing.TypeIs typing.ReadOnly warnings.deprecated copy.replace",
    14: "annotationlib uuid.uuid7",
}
_MINOR_VERSION_OF = {name: minor for minor, names in _ADDED_IN.items() for name in names.split()}
_MEMBERS = [name for name in _MINOR_VERSION_OF if "." in name]
_LAST_WORDS = "|".join(name.rpartition(".")[2] for name in _MINOR_VERSION_OF)
_MAY_BE_NEW = "|".join(
    (
        rf"\bimport (?:\([^)]*|[^\n]*)\b(?:{_LAST_WORDS})\b",
        rf"\b(?:{'|'.join(map(re.escape, _MEMBERS))})\b",
        # These find an f-string with its own quote, or a backslash, between braces.
        r"""\bf"[^"\n]*\{[^{}"\n]*["\\]""",
        r"""\bf'[^'\n]*\{[^{}'\n]*['\\]""",
    )
)
_REQUIREMENT = re.compile(
    rb"""(?m)^(?:requires-)?python\s*=\s*["'](?:<[\d.]+,\s*)?(?:>=|\^|~=|==)\s*3\.(\d{1,2})"""
)
_FIND = Task(f"{__name__}:find_new_features", list[tuple[int, int, str]])


def find_unsupported(files: Iterable[FileChange], head: Snapshot | None) -> dict[str, list[Hit]]:
    """Return, by path, the added lines that need a newer Python than the project promises."""
    suspects = {file.path: file for file in files if _may_use_new_features(file)}
    if head is None or not suspects:
        return {}
    hits: dict[str, list[Hit]] = {}
    minimums = _minimum_versions(head, suspects)
    found = _FIND.run({path: suspects[path].new or b"" for path in minimums})
    before = _FIND.run({path: suspects[path].old or b"" for path in found if found[path]})
    for path, features in found.items():
        added = {line.number for line in suspects[path].added_lines()}
        known = {feature for _, _, feature in before.get(path, ())}
        for line, minor, feature in features:
            if line in added and minor > minimums[path] and feature not in known:
                message = f"{feature} needs Python 3.{minor}, but `pyproject.toml` allows 3.{minimums[path]}."
                hits.setdefault(path, []).append(Hit("api-misuse", line, message=message))
                known.add(feature)
    return hits


def _may_use_new_features(file: FileChange) -> bool:
    # Scripts, examples and docs run on the developers' own Python.
    if not file.path.endswith(".py") or not paths.kinds(file.path) <= {"test"}:
        return False
    return compiled(_MAY_BE_NEW).search(file.new or b"") is not None


def _minimum_versions(head: Snapshot, files: Iterable[str]) -> dict[str, int]:
    """Return the minor version that the nearest `pyproject.toml` allows, for each file that has one."""
    minimums = {}
    for path, nearest in nearest_files(head, files, "pyproject.toml").items():
        if requirement := _REQUIREMENT.search(nearest):
            minimums[path] = int(requirement[1])
    return minimums


def find_new_features(path: str, content: bytes) -> list[tuple[int, int, str]]:
    """Return the line, minor version and name of each recent feature. This runs in the isolated process."""
    from pullgate.analysis.syntax.tree import field, parent_of_type, text_of, tokens

    source = Source(path, "python", content)
    features = []
    # An import inside `if` or `try` is not a child of the module, and has its own fallback.
    for statement in source.root.named_children:
        if statement.type not in ("import_statement", "import_from_statement"):
            continue
        module = text_of(field(statement, "module_name"))
        for imported in statement.children_by_field_name("name"):
            name = f"{module}.{text_of(field(imported, 'name') or imported)}".lstrip(".")
            if name in _MINOR_VERSION_OF and not module.startswith("."):
                features.append((source.line_at(imported.start_byte), _MINOR_VERSION_OF[name], f"`{name}`"))
    # A file that asks for the version, or for an attribute, has its own fallback.
    for name in _MEMBERS if not re.search(rb"version_info|hasattr\(|AttributeError", source.text) else ():
        module, member = name.split(".")
        is_imported = name.encode() in source.text and f"import {module}\n".encode() in source.text
        for use in tokens(source, module, followed_by=rf"(?=\.{member}\b)") if is_imported else ():
            if parent_of_type(use, "attribute"):
                features.append((source.line_at(use.start_byte), _MINOR_VERSION_OF[name], f"`{name}`"))
    for brace in tokens(source, "{", followed_by=r"""(?=[^{}\n]*["'\\])"""):
        interpolation = parent_of_type(brace, "interpolation")
        string = interpolation and parent_of_type(interpolation, "string")
        code = text_of(field(interpolation, "expression"))
        if string and ("\\" in code or text_of(string.children[-1]) in code):
            feature = "A backslash or the string's own quote inside an f-string's braces"
            features.append((source.line_at(brace.start_byte), 12, feature))
    return features
