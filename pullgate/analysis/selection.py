"""Works out which rules a review runs, and how the repository has tuned them."""

from collections.abc import Collection

from pullgate.analysis.catalog import RULES
from pullgate.analysis.config import Config, RuleConfig
from pullgate.analysis.finding import Severity
from pullgate.analysis.rule import Rule
from pullgate.analysis.rules import custom
from pullgate.analysis.secrets.rules import HARDCODED_SECRET, SECRET_IN_HISTORY
from pullgate.change.globs import matcher
from pullgate.change.model import PathFilter
from pullgate.errors import PullgateError

_UNTUNED = RuleConfig()


def ignored_by_every_rule(config: Config) -> PathFilter:
    """Match the files under `review.ignore`. Only the owner's own list keeps a file from an enforced rule."""
    is_ignored = matcher(config.review.ignore)
    if not config.enforced.rules:
        return is_ignored
    owner_ignores = matcher(config.enforced.review.ignore)
    return lambda path: is_ignored(path) and owner_ignores(path)


class Selection:
    """Holds the rules that are switched on. `only` narrows them to some rule ids or groups."""

    def __init__(self, config: Config, only: Collection[str]) -> None:
        self.enforced = frozenset(config.enforced.rules)
        self._tuning = _with_history_following(config)
        self._is_ignored = matcher(config.review.ignore)
        self._spared: set[str] = set()
        custom_rules = [
            custom.CustomRule(rule_id, tuning.pattern, tuning.message)
            for rule_id, tuning in config.rules.items()
            if tuning.pattern is not None and rule_id not in RULES
        ]
        code_patterns = {
            rule_id: (tuning.language, tuning.match)
            for rule_id, tuning in config.rules.items()
            if tuning.language and tuning.match and rule_id not in RULES
        }
        known = RULES | {each.rule.id: each.rule for each in custom_rules}
        known |= {
            rule_id: custom.declared(rule_id, self.tuning(rule_id).message) for rule_id in code_patterns
        }
        _check_names(only, known)
        self.rules: dict[str, Rule] = {}
        for rule in known.values():
            is_wanted = not only or rule.id in only or rule.group in only
            if is_wanted and self.tuning(rule.id).severity != "off":
                self.rules[rule.id] = rule
        self.custom = [each for each in custom_rules if each.rule.id in self.rules]
        self.code_patterns = {
            rule_id: each for rule_id, each in code_patterns.items() if rule_id in self.rules
        }

    def tuning(self, rule_id: str) -> RuleConfig:
        """Return the repository's settings for a rule."""
        return self._tuning.get(rule_id, _UNTUNED)

    def severity(self, rule_id: str, path: str | None, default: Severity) -> Severity | None:
        """Return a finding's severity, or None if its rule is switched off or kept to other paths."""
        tuning = self.tuning(rule_id)
        if tuning.severity == "off" or (path and not self.covers(rule_id, path)):
            return None
        return tuning.severity or default

    def spare(self, path: str) -> None:
        """Keep all but the enforced rules from reporting on this file."""
        self._spared.add(path)

    def gained_by_moving(self, old_path: str, new_path: str) -> set[str]:
        """Return the rules whose `paths` setting covers the new path but not the old one."""
        return {
            rule_id
            for rule_id in self._tuning.keys() & self.rules.keys()
            if self.covers(rule_id, new_path) and not self.covers(rule_id, old_path)
        }

    def covers(self, rule_id: str, path: str) -> bool:
        """Tell whether the settings let the rule report on this path."""
        if (
            self.enforced
            and rule_id not in self.enforced
            and (path in self._spared or self._is_ignored(path))
        ):
            return False
        globs = self.tuning(rule_id).paths
        return not globs or matcher(globs)(path)


def _with_history_following(config: Config) -> dict[str, RuleConfig]:
    """Return the rules' tunings, where an untuned `secret-in-history` is as lenient as `hardcoded-secret`.

    Otherwise, removing a secret that the settings allow would turn the check red.
    """
    present, past = HARDCODED_SECRET.id, SECRET_IN_HISTORY.id
    is_enforced_alone = past in config.enforced.rules and present not in config.enforced.rules
    if present not in config.rules or is_enforced_alone or config.rules.get(past, _UNTUNED) != _UNTUNED:
        return config.rules
    tuning = config.rules[present]
    severity = None if tuning.severity == "error" else tuning.severity
    return config.rules | {past: RuleConfig(severity=severity, paths=tuning.paths)}


def _check_names(names: Collection[str], known: dict[str, Rule]) -> None:
    groups = sorted({custom.GROUP, *(rule.group for rule in known.values())})
    for name in names:
        if name not in known and name not in groups:
            from difflib import get_close_matches

            close = get_close_matches(name.lower(), [*known, *groups], n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The groups are {', '.join(groups)}."
            raise PullgateError(f"No rule or group is named {name!r}.", f"{hint} `pullgate rules` lists all.")
