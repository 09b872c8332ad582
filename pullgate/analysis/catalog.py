"""Every built-in rule, by id."""

from pullgate.analysis import translations
from pullgate.analysis.guards import catalog as guards
from pullgate.analysis.references import rule as references
from pullgate.analysis.rule import Rule
from pullgate.analysis.rules import files, lines
from pullgate.analysis.secrets import rules as secrets
from pullgate.analysis.syntax import catalog as syntax

RULES: dict[str, Rule] = {
    rule.id: rule
    for family in (secrets, syntax, references, translations, guards, lines, files)
    for rule in family.RULES
}
