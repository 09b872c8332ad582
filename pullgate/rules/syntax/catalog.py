"""Every syntax rule. Importing this loads no parser."""

from pullgate.rules.rule import Rule
from pullgate.rules.syntax.declared import bugs, leftovers, security, workflows

RULES: tuple[Rule, ...] = (*security.RULES, *bugs.RULES, *leftovers.RULES, *workflows.RULES)
