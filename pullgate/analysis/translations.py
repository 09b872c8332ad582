"""Declares and checks the rule `missing-translation`: a key that the English catalogue doesn't have."""

import re
from collections.abc import Collection, Iterable, Iterator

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
    (?! \s* \+                                       # It is no prefix,
      | \s* , \s* ["'`]                              # has no text to fall back on,
      | \s* , (?: [^()] | \( [^()]{0,80} \) ){0,200} (?: default | context )   # and no such option.
    )
"""
_TESTED_KEY = rb"""(?:\bte|\.exists|\.has)\(\s*["']([^"'\n]+)"""
_PLURAL_SUFFIX = r"(?:_ordinal)?_(?:zero|one|two|few|many|other|plural)$"
_COMMENT = rb"(?sm)<!--.*?(?:-->|\Z)|^[ \t]*/\*.*?(?:\*/|\Z)|(?:^|(?<=[ \t]))(?://|\# )[^\n]*"
_CATALOGUE = r"""(?xi)
    (?: ^ | / ) (?: locales? | langs? | languages | i18n | translations? | messages ) / (?: .+ / )?
    en (?: [-_]US )? (?: / .+ )? \.json $
"""
_ENGLISH_FILE = r"(?i)(?:^|[/._-])en(?:[-_][a-z]{2})?(?:/.+)?\.(?:[mc]?[jt]s|json5?|ya?ml|toml|php|po|ftl)$"
_ENTRY = rb"""(?m)(?<![\w-])([\w-]++)(?:["']?[ \t]*[:=]|"\r?$)"""
_ADDS_TEXTS = (
    *("initReactI18next", "addResource", "addResources", "addResourceBundle"),
    *("createI18n", "VueI18n", "mergeLocaleMessage", "setLocaleMessage"),
)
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
        defined = _defined_keys(head, inspection.notes)
        if not defined:
            return []
        concerns = [concern for file in users for concern in _new_uses(file, defined, head)]
        return [*concerns, *_removed_keys(edited, defined, head)]
    except UnreadableFile as error:
        inspection.notes.append(f"Translation keys were not checked: {error}")
        return []


def _may_translate(path: str, content: bytes) -> bool:
    return path.endswith(_SUFFIXES) and bool(re.search(_MAY_TRANSLATE, content)) and not paths.kinds(path)


def _is_catalogue(path: str) -> bool:
    return path.endswith(".json") and re.search(_CATALOGUE, path) is not None and not paths.kinds(path)


def _defined_keys(snapshot: Snapshot, notes: list[str]) -> set[str]:
    """Return every way to name an entry, or nothing and a note if a catalogue is not valid JSON."""
    names: set[str] = set()
    for path, content in snapshot.read_many(
        filter(_is_catalogue, snapshot.files), skip_over=MAX_SOURCE_BYTES
    ).items():
        keys = _keys_of(content)
        if keys is None:
            notes.append(f"Translation keys were not checked, because `{path}` is not valid JSON.")
            return set()
        names.update(_names_for(path, keys))
    return names


def _names_for(catalogue: str, keys: list[str]) -> Iterator[str]:
    """Yield every way to name a catalogue's keys."""
    for key in keys:
        # A file or a group may be chosen as the namespace elsewhere, and plural forms add a suffix.
        for form in {key, re.sub(_PLURAL_SUFFIX, "", key)}:
            parts = [paths.file_name(catalogue).removesuffix(".json"), *form.split(".")]
            yield from (".".join(parts[start:]) for start in range(len(parts)))


def _defined_elsewhere(keys: Collection[str], head: Snapshot) -> set[str]:
    """Return the keys that may have an entry outside the catalogues: in another format, or in a script."""
    from pullgate.analysis.references.search import files_with

    if not keys:
        return set()
    last_parts = {key: re.split("[.:]", key)[-1] for key in keys}
    others = [path for path in head.files if not _is_catalogue(path) and not paths.kinds(path)]
    english = {path for path in others if re.search(_ENGLISH_FILE, path)}
    scripts = (path for path in others if path.endswith(_SUFFIXES))
    holders = [
        *files_with(head, english, set(last_parts.values())),
        *files_with(head, scripts, _ADDS_TEXTS),
    ]
    entries = {name.decode() for _, content in holders for name in re.findall(_ENTRY, content)}
    return {key for key, name in last_parts.items() if name in entries}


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
    """Return each key that the code looks up untested, with the line of its first use."""
    code = re.sub(_COMMENT, lambda comment: b"\n" * comment[0].count(b"\n"), content)
    tested = set(re.findall(_TESTED_KEY, code))
    lines: dict[str, int] = {}
    line, position = 1, 0
    for use in re.finditer(_USE, code):
        line += code.count(b"\n", position, use.start("key"))
        position = use.start("key")
        if use["key"] not in tested:
            lines.setdefault(use["key"].decode(errors="replace"), line)
    return lines


def _is_defined(key: str, defined: set[str]) -> bool:
    return key in defined or key.partition(":")[2] in defined


def _new_uses(file: FileChange, defined: set[str], head: Snapshot) -> Iterator[Concern]:
    """Yield one concern for a file's new keys that are missing, if most of its others are there."""
    used, used_before = _used_keys(file.new or b""), _used_keys(file.old or b"")
    missing = [key for key in used if not _is_defined(key, defined)]
    has_own_catalogue = b"<i18n>" in (file.new or b"") or b"<i18n " in (file.new or b"")
    if has_own_catalogue or len(used) - len(missing) < max(_MIN_KNOWN_KEYS, len(missing)):
        return
    started = [key for key in missing if key not in used_before]
    elsewhere = _defined_elsewhere(started, head)
    new = sorted((key for key in started if key not in elsewhere), key=_reads_as_english)
    if new:
        related = (Related(file.path, used[key], f"`{key}` is missing too.") for key in new[1:])
        yield _concern(
            file.path, used[new[0]], f"The English catalogue has no key `{new[0]}`.", new[0], related
        )


def _removed_keys(edited: list[FileChange], defined: set[str], head: Snapshot) -> Iterator[Concern]:
    """Yield one concern for each catalogue that loses keys which some file still uses."""
    from pullgate.analysis.references.search import files_with

    for catalogue in edited:
        removed = set(_names_for(catalogue.old_path, _keys_of(catalogue.old or b"") or [])) - defined
        sources = (path for path in head.files if path.endswith(_SUFFIXES) and not paths.kinds(path))
        uses = [
            (key, Related(path, line, f"`{key}` is used here."))
            for path, content in files_with(head, sources, removed)
            for key, line in _used_keys(content).items()
            if _is_defined(key, removed) and not _is_defined(key, defined)
        ]
        elsewhere = _defined_elsewhere({key for key, _ in uses}, head)
        uses = [(key, use) for key, use in uses if key not in elsewhere]
        if uses:
            uses.sort(key=lambda use: _reads_as_english(use[0]))
            key, first = uses[0]
            message = f"This change removes the key `{key}`, which `{first.path}:{first.line}` still uses."
            yield _concern(
                catalogue.path, _line_of_removal(catalogue, key), message, key, (use for _, use in uses)
            )


def _line_of_removal(catalogue: FileChange, key: str) -> int | None:
    entry = re.compile(rb'%b(?:_\w+)?"' % re.escape(re.split("[.:]", key)[-1].encode()))
    removed = next((line.number for line in catalogue.removed_lines() if entry.search(line.text)), None)
    return None if removed is None else line_near_removal(catalogue, removed)


def _reads_as_english(key: str) -> bool:
    return re.fullmatch(_READS_AS_ENGLISH, key) is not None


def _concern(path: str, line: int | None, message: str, key: str, related: Iterable[Related]) -> Concern:
    # A missing key is shown as it is, which is no harm to English readers if it is itself the text.
    severity: Severity | None = "info" if _reads_as_english(key) else None
    return Concern(path, line, message, key, severity, related=tuple(related))
