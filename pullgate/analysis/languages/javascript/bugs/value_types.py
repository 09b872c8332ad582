"""Lists the JavaScript values whose type is plain to see, and the uses that don't fit each."""

from collections.abc import Iterator

from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure import local_types
from pullgate.analysis.syntax.structure.local_types import LocalType, Misuse

_NOT_AWAITED = Misuse(
    r"§ \. (?!then|catch|finally|cancel|abort)\w | \bif\ \(!?§\)",
    "`{name}` is a promise, not its value. Add `await`.",
    "async-mistake",
)
_TYPES = (
    LocalType(r"(?:fetch|axios\.(?:get|post)|fs\.promises\.\w+)\(", (_NOT_AWAITED,)),
    # Other responses, such as those of Fastify's `inject`, give their body at once.
    LocalType(r"(?:res|resp|response)\.(?:json|text)\(\)", (_NOT_AWAITED,), needs=b"await fetch("),
    LocalType(
        r"(?:(?:fs\.)?readFileSync|execSync)\(",
        (
            Misuse(
                r"§ \. (?:split|trim|replace|match|startsWith|toLowerCase) \(",
                "`{name}` is a `Buffer`, not a string. Pass an encoding.",
            ),
        ),
        unless=r",",
    ),
    LocalType(
        r"(?:parseInt|parseFloat|Number)\(",
        (Misuse(r"""§ \ [=!]== \ ["']""", "`{name}` is a number, so it never equals a string."),),
    ),
    LocalType(
        r"new (?:Map|Set)\(",
        (
            Misuse(
                r"§ \. (?:length|push|includes|filter|map) \b", "`{name}` is not an array. Spread it first."
            ),
            Misuse(
                r"(?:Object\.(?:keys|values|entries)|JSON\.stringify) \( § [,)]",
                "This sees none of the entries of `{name}`, which is no plain object. Spread it first.",
            ),
        ),
    ),
    LocalType(
        r"(?:[\w$.]+\.(?:filter|split|querySelectorAll)|Object\.(?:keys|values|entries))\(",
        (
            Misuse(
                r"\bif\ \(!?§\)",
                "`{name}` is a list, which is true even if empty. Test its `length`.",
                "constant-condition",
            ),
        ),
    ),
    LocalType(
        r"[\w$.]+\.(?:indexOf|findIndex)\(",
        (Misuse(r"\bif\ \(§\)", "`{name}` is -1, which is true, when nothing is found.", "api-misuse"),),
    ),
    LocalType(
        r"[\w$.]+\.toFixed\(",
        (Misuse(r"§ \.toFixed\( | § \ \+ \ \d", "`toFixed` made `{name}` a string, not a number."),),
    ),
)


def check(source: Source) -> Iterator[Match]:
    """Yield each use of a variable that its type doesn't allow. TypeScript's compiler sees only some."""
    return local_types.check(source, _TYPES)
