"""Lists every syntax rule. Importing this loads no parser."""

from pullgate.analysis.rule import Rule
from pullgate.analysis.rules import (
    bugs,
    control_flow,
    infrastructure,
    injections,
    leftovers,
    misuse,
    pitfalls,
    security,
    values,
    workflows,
)

RULES: tuple[Rule, ...] = (
    *injections.RULES,
    *security.RULES,
    *infrastructure.RULES,
    *bugs.RULES,
    *control_flow.RULES,
    *misuse.RULES,
    *values.RULES,
    *pitfalls.RULES,
    *leftovers.RULES,
    *workflows.RULES,
)
