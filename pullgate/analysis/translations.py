"""Declares and checks the rule `missing-translation`: a key that the English catalogue doesn't have."""

import re
from collections.abc import Iterable, Iterator

from msgspec import DecodeError, json

from pullgate.analysis import paths
from pullgate.analysis.finding import Related, Severity
from pullgate.analysis.guards.inspection import Concern, Inspection, line_near_removal
from pullgate.analysis.rule import Rule, Sample
from pullgate.analysis.syntax.job import MAX_SOURCE_BYTES
from pullgate.change.model import FileChange
from pullgate.change.snapshot import Snapshot, UnreadableFile

_CATALOGUE_SAMPLE = {"locales/en.json": '{"cart": {"title": "Cart", "empty": "Empty", "pay": "Pay"}}\n'}
_USES_SAMPLE = 'export const texts = [t("cart.title"), t("cart.empty"), t("%s")];\n'

MISSING_TRANSLATION = Rule(
    id="missing-translation",
    group="bugs",
    severity="warning",
    confidence="medium",
    message="The English catalogue has no such key.",
    why="People see the key itself in place of the text.",
    remedy="Add the key to the catalogue, or correct its spelling.",
    details=(
        "The rule reads JSON catalogues such as `locales/en.json`, and calls such as `t` and `$t`. It also "
        "reports a key that is removed while code still uses it. A key that reads as English is `info`.",
    ),
    matches=(Sample("src/cart.js", _USES_SAMPLE % "cart.checkout", beside=_CATALOGUE_SAMPLE),),
    passes=(Sample("src/cart.js", _USES_SAMPLE % "cart.pay", beside=_CATALOGUE_SAMPLE),),
)
RULES = (MISSING_TRANSLATION,)

_SUFFIXES = (".js", ".jsx", ".mjs", ".ts", ".tsx", ".vue", ".svelte", ".py", ".html")
# The patterns are compiled on first use, since most changes need none of them.
_MAY_TRANSLATE = rb"""t(?<![A-Za-z0-9_]t)c?\s*\(\s*["']|keypath=|i18nKey="""
_USE = rb"""(?x)
    (?: (?<![\w$]) \$?tc? \s* \( \s* | (?<![:\w]) (?: keypath | i18nKey ) = )
    (?P<quote> ["'] ) (?P<key> [^"'\\\n{}]+ ) (?P=quote)
    (?! \s* \+ | \s* , \s* (?: ["'`] | [^()]{0,200} default ) )     # no prefix, and no fallback text
"""
_COMMENT = rb"(?sm)<!--.*?(?:-->|\Z)|^[ \t]*/\*.*?(?:\*/|\Z)|(?:^|(?<=[ \t]))(?://|\# )[^\n]*"
_CATALOGUE = r"""(?xi)
    (?: ^ | / ) (?: locales? | langs? | languages | i18n | translations? | messages ) / (?: .+ / )?
    en (?: [-_]US )? (?: / .+ )? \.json $
"""
_READS_AS_ENGLISH = r"[A-Z][a-z]*|[A-Z]+|.* .*"
_MIN_KNOWN_KEYS = 2


def inspect(inspection: Inspection) -> list[Concern]:
    """Return the keys that the change starts to use, or stops defining, and that the catalogues then lack."""
    base, head = inspection.change.base, inspection.change.head
    users = [file for file in inspection.files if _may_translate(file.path, file.new or b"")]
    edited = [file for file in inspection.files if file.old and _is_catalogue(file.old_path)]
    if base is None or head is None or not (users or edited):
        return []
    try:
        defined = _defined_keys(head)
        if not defined:
            return []
        concerns = [concern for file in users for concern in _new_uses(file, defined)]
        return [*concerns, *_removed_keys(edited, defined, head)]
    except UnreadableFile as error:
        inspection.notes.append(f"Translation keys were not checked: {error}")
        return []


def _may_translate(path: str, content: bytes) -> bool:
    return path.endswith(_SUFFIXES) and bool(re.search(_MAY_TRANSLATE, content)) and not paths.kinds(path)


def _is_catalogue(path: str) -> bool:
    return path.endswith(".json") and re.search(_CATALOGUE, path) is not None and not paths.kinds(path)


def _defined_keys(snapshot: Snapshot) -> set[str]:
    """Return every way to name an entry, or nothing if one of the catalogues is not valid JSON."""
    names: set[str] = set()
    for path, content in snapshot.read_many(
        filter(_is_catalogue, snapshot.files), skip_over=MAX_SOURCE_BYTES
    ).items():
        keys = _keys_of(content)
        if keys is None:
            return set()
        for key in keys:
            # A file or a group may be chosen as the namespace elsewhere, and plural forms add a suffix.
            parts = [paths.file_name(path).removesuffix(".json"), *key.split(".")]
            endings = [".".join(parts[start:]) for start in range(len(parts))]
            names.update(
                endings, (re.sub(r"_(?:zero|one|two|few|many|other|plural)$", "", each) for each in endings)
            )
    return names


def _keys_of(catalogue: bytes) -> list[str] | None:
    """Return the dotted keys of a catalogue's groups and texts, or None if it is not valid JSON."""
    try:
        pending = [("", json.decode(catalogue.decode("utf-8-sig", errors="replace")))]
    except (DecodeError, RecursionError):
        return None
    keys = []
    while pending:
        prefix, group = pending.pop()
        if isinstance(group, list):
            group = {str(index): item for index, item in enumerate(group)}
        for name, value in group.items() if isinstance(group, dict) else ():
            keys.append(prefix + name)
            pending.append((f"{prefix}{name}.", value))
    return keys


def _used_keys(content: bytes) -> dict[str, int]:
    """Return each key that the code looks up, with the line of its first use."""
    code = re.sub(_COMMENT, lambda comment: b"\n" * comment[0].count(b"\n"), content)
    lines: dict[str, int] = {}
    line, position = 1, 0
    for use in re.finditer(_USE, code):
        line += code.count(b"\n", position, use.start("key"))
        position = use.start("key")
        lines.setdefault(use["key"].decode(errors="replace"), line)
    return lines


def _is_defined(key: str, defined: set[str]) -> bool:
    return key in defined or key.partition(":")[2] in defined


def _new_uses(file: FileChange, defined: set[str]) -> Iterator[Concern]:
    """Yield one concern for a file's new keys that are missing, if most of its others are there."""
    used, used_before = _used_keys(file.new or b""), _used_keys(file.old or b"")
    missing = [key for key in used if not _is_defined(key, defined)]
    has_own_catalogue = b"<i18n>" in (file.new or b"") or b"<i18n " in (file.new or b"")
    if has_own_catalogue or len(used) - len(missing) < max(_MIN_KNOWN_KEYS, len(missing)):
        return
    new = sorted((key for key in missing if key not in used_before), key=_reads_as_english)
    if new:
        related = (Related(file.path, used[key], f"`{key}` is missing too.") for key in new[1:])
        yield _concern(
            file.path, used[new[0]], f"The English catalogue has no key `{new[0]}`.", new[0], related
        )


def _removed_keys(edited: list[FileChange], defined: set[str], head: Snapshot) -> Iterator[Concern]:
    """Yield one concern for each catalogue that loses keys which some file still uses."""
    from pullgate.analysis.references.search import files_with

    for catalogue in edited:
        removed = {key for key in _keys_of(catalogue.old or b"") or () if key not in defined}
        sources = (path for path in head.files if path.endswith(_SUFFIXES) and not paths.kinds(path))
        uses = [
            (key, Related(path, line, f"`{key}` is used here."))
            for path, content in files_with(head, sources, removed)
            for key, line in _used_keys(content).items()
            if key in removed
        ]
        if uses:
            uses.sort(key=lambda use: _reads_as_english(use[0]))
            key, first = uses[0]
            message = f"This change removes the key `{key}`, which `{first.path}:{first.line}` still uses."
            yield _concern(
                catalogue.path, _line_of_removal(catalogue, key), message, key, (use for _, use in uses)
            )


def _line_of_removal(catalogue: FileChange, key: str) -> int | None:
    name = f'{key.rpartition(".")[2]}"'.encode()
    removed = next((line.number for line in catalogue.removed_lines() if name in line.text), None)
    return None if removed is None else line_near_removal(catalogue, removed)


def _reads_as_english(key: str) -> bool:
    return re.fullmatch(_READS_AS_ENGLISH, key) is not None


def _concern(path: str, line: int | None, message: str, key: str, related: Iterable[Related]) -> Concern:
    # A missing key is shown as it is, which is no harm to English readers if it is itself the text.
    severity: Severity | None = "info" if _reads_as_english(key) else None
    return Concern(path, line, message, key, severity, related=tuple(related))
