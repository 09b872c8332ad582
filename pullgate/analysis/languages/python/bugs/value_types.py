"""Lists the Python values whose type is plain to see, and the uses that don't fit each."""

from collections.abc import Iterator

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import local_types
from pullgate.analysis.syntax.structure.local_types import LocalType, Misuse

_NAIVE_NOW = r"datetime\.(?:utc)?now\(\)(?!\.)"
_AWARE_NOW = r"datetime\.now\([\w.=]+\)(?!\.)"
_MIXED_CLOCKS = "`{name}` comes from another clock, with another zero. Use one clock for both."
_MIXED_TIMES = "Only one of these two times has a time zone, so Python refuses to compare or subtract them."


def _meets(other: str) -> str:
    return rf"{other} \ (?:-|[<>]=?) \ §(?![.\[]) | § \ (?:-|[<>]=?) \ {other}"


_TYPES = (
    LocalType(
        r"(?:int|float|len)\(",
        (
            Misuse(r"""§ \ [=!]= \ ["'] """, "`{name}` is a number, so it never equals a string."),
            Misuse(
                r"""["'] \ \+ \ § (?!\ [*%]|\.) | (?<![*%]\ ) § \ \+ \ f?["'] """,
                "`{name}` is a number, and adding it to a string fails. Use an f-string.",
            ),
        ),
    ),
    LocalType(
        r"(?:os\.getenv|os\.environ\.get|input)\(",
        (
            Misuse(
                r"§ \ (?: (?:[=!]=|[<>]=?|[-/+]) \ \d | (?:==|is) \ (?:True|False) ) | (?:sleep|range)\(§\)",
                "`{name}` is a string when it is set. Convert it first.",
            ),
        ),
        unless=r", (?:True|False)\)",
    ),
    LocalType(
        r"json\.dumps\(",
        (Misuse(r"""§ (?: \[["'] | \.(?:get|items|keys)\( )""", "`{name}` is JSON text, not a dictionary."),),
    ),
    LocalType(
        r"Path\(",
        (
            Misuse(
                r"""§ \ \+ \ ["'] | ["'] \ (?:\+|in) \ § (?![.\w]|\ /)
                  | § \.(?:startswith|endswith|split|lower|strip)\(""",
                "`{name}` is a `Path`, not a string. Use `str({name})` or the path's own methods.",
            ),
        ),
    ),
    LocalType(
        r"(?:map|filter|zip|reversed|[\w.]+\.(?:rglob|iterdir|finditer))\(",
        (
            Misuse(
                r"\blen\(§\) | §\[", "`{name}` is an iterator, with no length or items. Make a list of it."
            ),
            Misuse(
                r"\bif \ (?:not\ )? §:",
                "`{name}` is an iterator, which is true even if empty. Make a list of it.",
                "constant-condition",
            ),
        ),
    ),
    LocalType(
        r"subprocess\.check_output\(",
        (
            Misuse(
                r"""(?<!b)["'][^"']*["'] \ in \ §(?!\.) | §\.(?:split|startswith|endswith|replace)\(["']""",
                "`{name}` holds bytes, which can't be searched for a string. Pass `text=True`.",
            ),
        ),
        unless=r"text=|encoding=|universal_newlines=|errors=|\*\*",
    ),
    LocalType(
        r"hmac\.new\(",
        (
            Misuse(
                r"§ \ [=!]= | [=!]= \ §",
                "The time of `==` gives a signature away. Use `compare_digest`.",
                "weak-crypto",
            ),
        ),
        ending=r"digest\(\)",
    ),
    LocalType(
        r"time\.time\(\)",
        (Misuse(_meets(r"time\.(?:monotonic|perf_counter)\(\)"), _MIXED_CLOCKS, "date-mistake"),),
    ),
    LocalType(
        r"time\.(?:monotonic|perf_counter)\(\)",
        (Misuse(_meets(r"time\.time\(\)"), _MIXED_CLOCKS, "date-mistake"),),
    ),
    LocalType(r"datetime\.(?:utc)?now\(\)", (Misuse(_meets(_AWARE_NOW), _MIXED_TIMES, "date-mistake"),)),
    LocalType(r"datetime\.now\([\w.=]+\)", (Misuse(_meets(_NAIVE_NOW), _MIXED_TIMES, "date-mistake"),)),
    LocalType(
        r"datetime\.fromisoformat\(",
        (Misuse(_meets(_NAIVE_NOW), _MIXED_TIMES, "date-mistake"),),
        ending=r"""\+00:00["']\)\s*\)""",
    ),
    LocalType(
        r"datetime\.(?:strptime|(?:utc)?fromtimestamp)\(",
        (Misuse(_meets(_AWARE_NOW), _MIXED_TIMES, "date-mistake"),),
        unless=r"""%z|tz|(?i:utc)\)|, [^"']""",
    ),
)


def check(source: Source) -> Iterator[Match]:
    """Yield each use of a variable that its type doesn't allow."""
    return local_types.check(source, _TYPES)
