"""Declares the rules that follow a value through its function."""

from pullgate.analysis.rule import Rule
from pullgate.analysis.rules.samples import javascript, python

RULES = (
    Rule(
        id="unchecked-null",
        group="bugs",
        severity="warning",
        message="This reads from a value that may be null.",
        why="The line works on the usual input, and throws when something is missing.",
        remedy="Test the value first, or give it a default.",
        details=(
            "The code itself must show that the value may be null: an earlier test that it goes on from, "
            "a default of `None`, or a look-up such as `re.search` or `find`. Any mention of the value in "
            "between counts as a check. TypeScript leaves most of this to its compiler.",
        ),
        matches=(
            python("import re", "def year(title):", '    return re.search(r"\\d{4}", title).group()'),
            javascript("if (!order) {", '  logger.warn("No order");', "}", "ship(order.address);"),
        ),
        passes=(javascript("if (!order) {", "  return;", "}", "ship(order.address);"),),
    ),
    Rule(
        id="type-mismatch",
        group="bugs",
        severity="warning",
        message="This value has another type than the line expects.",
        why="The line throws, or its comparison never holds.",
        remedy="Convert the value, or use what its own type offers.",
        details=("A variable's type is known only if it is assigned once, from the standard library.",),
        matches=(
            python("def is_first(text):", "    page = int(text)", '    return page == "1"'),
            javascript("const sizes = new Set(words);", "show(sizes.length);"),
        ),
        passes=(python("def is_first(text):", "    page = int(text)", "    return page == 1"),),
    ),
    Rule(
        id="lost-value",
        group="bugs",
        severity="warning",
        message="This value never reaches the place that it was meant for.",
        why="An option or a result is silently ignored.",
        remedy="Pass the value on, or remove it.",
        details=("A name that is merely unused draws nothing. Something must show where it was to go.",),
        matches=(
            python(
                "def load(path, strict=False): ...", "def load_all(path, strict):", "    return load(path)"
            ),
            python("cache = None", "def refresh(prices):", "    cache = prices"),
            javascript("let timer = null;", "export const stop = () => clearTimeout(timer);"),
        ),
        passes=(python("def on_save(order, sender):", "    return order"),),
    ),
)
