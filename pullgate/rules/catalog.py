"""Every built-in rule, by id."""

from pullgate.rules import files, lines
from pullgate.rules.rule import Rule
from pullgate.rules.secrets import rules as secrets
from pullgate.rules.syntax import catalog as syntax

RULES: dict[str, Rule] = {
    rule.id: rule for family in (secrets, syntax, lines, files) for rule in family.RULES
}
