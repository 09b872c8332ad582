"""Holds a repository's settings to what its owner enforces.

A repository may tighten an enforced setting. Where it loosens one, the owner's value applies and the review
goes on, so that adding to `enforce` never stops every repository with a settings error.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from msgspec.structs import fields, replace

from pullgate.analysis.config import Config, Enforced, RuleConfig
from pullgate.analysis.finding import Severity
from pullgate.analysis.rule import Rule
from pullgate.analysis.secrets.rules import HARDCODED_SECRET, SECRET_IN_HISTORY

SECTIONS = ("review", "gate", "agents")
# Besides the owner's value, a repository may choose this one. The other settings have no stricter value.
_STRICTEST: dict[str, object] = {
    "review.engine": "model",
    "review.labels": (),
    "review.paths": (),
    "review.skip_authors": (),
    "review.drafts": True,
    "review.ignore": (),
    "gate.blocking": True,
    "gate.fail_on": "warning",
    "gate.model_blocks": True,
    "gate.excuses": "others",
    "agents.owner_may_approve": False,
    "agents.grants": False,
}
# Either of these would let a repository pass whatever an enforced rule finds.
_HELD_WITH_ANY_RULE = ("gate.blocking", "gate.fail_on")


def enforceable_names(own_rules: Iterable[str], built_in: Mapping[str, Rule]) -> dict[str, list[str]]:
    """Map each name that `enforce` accepts to the settings and rules that it stands for."""
    names: dict[str, list[str]] = {}
    for section in SECTIONS:
        for field in fields(getattr(Config(), section)):
            names.setdefault(section, []).append(f"{section}.{field.name}")
    for rule in built_in.values():
        names.setdefault(f"rules.{rule.group}", []).append(f"rules.{rule.id}")
    names["rules"] = [f"rules.{rule_id}" for rule_id in dict.fromkeys((*built_in, *own_rules))]
    single_names = [name for group in names.values() for name in group]
    return names | {name: [name] for name in single_names}


def enforce(wanted: Config, owner: Config, names: Collection[str], built_in: Mapping[str, Rule]) -> Config:
    """Return the settings that a repository wants, with each of the named ones no looser than its owner's."""
    rule_ids = [name.removeprefix("rules.") for name in names if name.startswith("rules.")]
    rule_ids = [rule_id for rule_id in rule_ids if _tuning(owner, rule_id).severity != "off"]
    # Without the second rule, deleting a secret in a later commit would get it past the first.
    if HARDCODED_SECRET.id in rule_ids and SECRET_IN_HISTORY.id not in rule_ids:
        rule_ids.append(SECRET_IN_HISTORY.id)
    settings = [name for name in names if not name.startswith("rules.")]
    if rule_ids:
        settings += _HELD_WITH_ANY_RULE

    rules, overruled = dict(wanted.rules), []
    for rule_id in rule_ids:
        default = built_in[rule_id].severity if rule_id in built_in else "warning"
        tuning = _allowed_tuning(_tuning(wanted, rule_id), _tuning(owner, rule_id), default)
        if tuning != _tuning(wanted, rule_id):
            overruled.append(f"rules.{rule_id}")
            rules[rule_id] = tuning
    enforced = Enforced(
        rules=tuple(rule_ids),
        settings=tuple(dict.fromkeys(settings)),
        overruled=tuple(overruled),
        review=owner.review,
        gate=owner.gate,
        agents=owner.agents,
    )
    return restore_enforced_settings(replace(wanted, rules=rules, enforced=enforced))


def restore_enforced_settings(config: Config) -> Config:
    """Put the owner's value back wherever an enforced setting is looser, and record that it was overruled."""
    enforced = config.enforced
    overruled = []
    for name in enforced.settings:
        section_name, key = name.split(".")
        section = getattr(config, section_name)
        value = _allowed_value(name, getattr(section, key), getattr(getattr(enforced, section_name), key))
        if value != getattr(section, key):
            overruled.append(name)
            config = replace(config, **{section_name: replace(section, **{key: value})})
    all_overruled = tuple(dict.fromkeys((*overruled, *enforced.overruled)))
    return replace(config, enforced=replace(enforced, overruled=all_overruled))


def _tuning(config: Config, rule_id: str) -> RuleConfig:
    return config.rules.get(rule_id, RuleConfig())


def _allowed_value(name: str, wanted: Any, owners: Any) -> object:
    if name == "agents.protected_paths":
        # The owner's globs come last, so that no `!glob` of the repository takes one back.
        ends_with_the_owners = not owners or wanted[-len(owners) :] == owners
        return wanted if ends_with_the_owners else (*wanted, *owners)
    if name == "agents.approvers":
        return wanted | {action: max(count, wanted.get(action, 1)) for action, count in owners.items()}
    if name in _STRICTEST and wanted == _STRICTEST[name]:
        return wanted
    return owners


def _allowed_tuning(wanted: RuleConfig, owners: RuleConfig, default: Severity) -> RuleConfig:
    """Return the owner's tuning of a rule, with the repository's severity and paths where they ask more."""
    tuning = owners
    floor = default if owners.severity in (None, "off") else owners.severity
    # Repeating a rule's own `warning` is no tightening, since it would lower those findings that are errors.
    if wanted.severity == "error" or (wanted.severity == "warning" and floor == "info"):
        tuning = replace(tuning, severity=wanted.severity)
    if not wanted.paths:
        tuning = replace(tuning, paths=())
    return tuning
