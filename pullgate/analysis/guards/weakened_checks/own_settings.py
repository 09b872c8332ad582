"""Knows which entries of `pullgate.yml` make Pullgate's own review stricter or looser."""

from collections.abc import Iterator

from pullgate.analysis.catalog import RULES
from pullgate.analysis.guards.catalog import BLOCK_AN_AGENT
from pullgate.analysis.guards.weakened_checks.documents import Entry, read_yaml
from pullgate.analysis.guards.weakened_checks.model import Setting
from pullgate.analysis.syntax.source import Source

_SWITCHES = {"yes": "true", "on": "true", "no": "false", "off": "false"}
_SEVERITIES = ("false", "info", "warning", "error")
# Each setting has its values from the loosest to the strictest, and its default.
_CHOICES = {
    "gate.blocking": (("false", "true"), "true"),
    "gate.fail-on": (("error", "warning"), "error"),
    "gate.model-blocks": (("false", "true"), "false"),
    "gate.excuses": (("writers", "others"), "writers"),
    "review.engine": (("static", "model"), "static"),
    "review.drafts": (("false", "true"), "true"),
    "agents.grants": (("true", "false"), "true"),
    "agents.owner-may-approve": (("true", "false"), "true"),
}
_DEMANDING_LISTS = ("enforce", "agents.protected-paths")
_EXEMPTING_LISTS = ("review.ignore", "review.skip-authors")
_LIMITING_LISTS = ("review.paths", "review.labels")


def own_settings(entries: list[Entry]) -> Iterator[Setting]:
    """Yield what each entry demands."""
    for entry in entries:
        key = entry.key
        word = _SWITCHES.get(entry.value.lower(), entry.value.lower())
        shown = key if key.startswith("rules.") else key.replace("-", "_")
        if key in _CHOICES and word in _CHOICES[key][0]:
            values, default = _CHOICES[key]
            yield Setting("Pullgate", key, values.index(word), values.index(default), shown, entry.value)
        elif key.startswith("agents.approvers.") and word.isdecimal():
            yield Setting("Pullgate", key, float(word), 1, shown, entry.value)
        elif key in _DEMANDING_LISTS + _EXEMPTING_LISTS:
            demands = (key in _DEMANDING_LISTS) != entry.value.startswith("!")
            yield _list_entry(shown, entry.value, 1 if demands else -1)
        elif key in _LIMITING_LISTS or (key.startswith("rules.") and key.endswith(".paths")):
            yield from _limit(shown, entry, entries)
        elif key.startswith("rules."):
            yield from _rule_setting(entry, word)


def emptied_lists(source: Source) -> set[str]:
    """Return the keys that the file sets to `[]`, which have no entries to tell of them."""
    return {
        f"{section}.{key}"
        for section, body in read_yaml(source).fields.items()
        for key, value in body.fields.items()
        if not value.items and source.text.startswith(b"[", value.start)
    }


def _list_entry(key: str, value: str, level: int) -> Setting:
    return Setting("Pullgate", f"{key} {value}", level, 0, key, value, is_entry=True)


def _limit(key: str, entry: Entry, entries: list[Entry]) -> Iterator[Setting]:
    """Yield the settings of a list that limits the review to what it names, and is strictest when empty."""
    rule = key.removesuffix("paths")
    declares_rule = any(each.key in (f"{rule}pattern", f"{rule}match") for each in entries)
    if entry.position == 0 and not declares_rule:
        yield Setting("Pullgate", key, -1, 0, key, entry.value)
    yield _list_entry(key, entry.value, -1 if entry.value.startswith("!") else 1)


def _rule_setting(entry: Entry, word: str) -> Iterator[Setting]:
    rule_id, _, field = entry.key.removeprefix("rules.").partition(".")
    name = f"rules.{rule_id}"
    if field in ("pattern", "match"):
        yield Setting("Pullgate", f"{name} declared", 1, 0, name, entry.value)
    elif field in ("", "severity") and word in _SEVERITIES:
        default = None
        if rule_id in RULES:
            # Left alone, these are errors on an agent's change.
            severity = "error" if rule_id in BLOCK_AN_AGENT else RULES[rule_id].severity
            default = _SEVERITIES.index(severity)
        # A rule that only informs stops nothing, so nothing is lost when it is off.
        level = max(_SEVERITIES.index(word), 1)
        yield Setting("Pullgate", name, level, default, name, entry.value)
