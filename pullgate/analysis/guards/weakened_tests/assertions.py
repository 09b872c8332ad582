"""Recognises an assertion in any of the usual styles, and judges how much it demands."""

import re
from itertools import accumulate, pairwise

from msgspec.structs import replace

from pullgate.analysis.guards.weakened_tests.model import Assertion, Strength
from pullgate.analysis.guards.weakened_tests.statements import code_of, is_literal, is_name, without_layout

_ASSERTING_WORD = re.compile(
    r"""
      _? (?: debug_ | XCT | Collection | String )? [aA]ssert (?: ions | [A-Z_] \w* )?
    | [eE]xpect (?: [A-Z_] \w* )? | is_expected | (?: EXPECT | ASSERT | REQUIRE | CHECK ) (?: _\w+ )?
    | [sS]hould (?: (?: Be | Not | Have | Contain | Throw | Match | Start | End | Equal | _ ) \w* )?
    | refute (?: _\w+ )? | (?: must | wont ) _\w+ | raises | warns | [vV]erify (?: No\w+ )?
    """,
    re.VERBOSE,
)
# These are also ordinary words, so they count only at the start of a statement.
_ASSERTING_START = re.compile(
    r"""
      require\ \.\ [A-Z] | \#\ require\b
    | t\ \.\ (?: is | not | true | false | truthy | falsy | ok | like | regex | throws\w* | \w*[eE]qual ) \ \(
    | (?: strictEqual | deepEqual | deepStrictEqual ) \ \(
    """,
    re.VERBOSE,
)
_HELPER_CALL = re.compile(
    r"""
      (?: await\  )? (?: (?: self | this ) \ \.\  )?
      _? (?: check | verify | require | ensure ) [A-Z_] \w* \ \(
    | \w+\ \.\ verify_\w+ $
    """,
    re.VERBOSE,
)
FAILURE = re.compile(
    r"""
      ^ (?: \w+\ \.\ )? (?: Errorf? | Fatalf? | Fail | FailNow | fail | flunk | XCTFail ) (?: \ [("] | $ )
    | ^ (?: throw | raise ) \b (?! .* Skip ) | ^ (?: panic | unreachable ) \ [!(]
    | \b (?: done | reject ) \ \(\ \w | this\ ->\ fail\b | ^ assert\ False\b
    """,
    re.VERBOSE,
)
"""Matches a statement that fails the test whenever it runs."""

_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
_CALL_FOLLOWS = (*_OPENERS, ".", "!", "<", "::")
_AFTER_THEIR_SUBJECT = ("should", "must", "wont", "assert_called", "assert_awaited", "assert_any_call")
_CONSTANTS = frozenset({"true", "false", "none", "null", "nil", "undefined"})
_KEYWORDS = frozenset(
    {"is", "not", "in", "and", "or", "await", "try", "new", "self", "this", "if", "with", "as"}
)
_OPPOSITES = {"==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", ">": "<=", "<=": ">", ">=": "<"}
_NUMBER = r"(\d[\d_]*\.?\d*(?:[eE]-?\d+)?)[fdmL]?"

# The next patterns read an assertion's matchers, in lower case and run together, as in `expectnottobenull`.
_RAISES = re.compile(r"raise|throw|rejects|failswith|expectexception")
_NEGATED = re.compile(r"not(?!hing)|refute|wont|assertne$|expectne$")
_NOTHING = re.compile(r"null|nil|none|undefined|empty|blank")
_WEAK = re.compile(r"(?<!un)defined|instance|typeof|oftype|kindof|bea$|bean$|exist|present|called(?:once)?$")
_TRUTHY = re.compile(r"(?:^assert|truthy|true|ok|^expect|^require|^check|that)$")
_PARTIAL = re.compile(
    r"contain(?!sexactly)|includ|match(?!\w*snapshot)|regex|startw|startsw|endw|endsw|in$|oneof"
)
_HAS_A_KEY = re.compile(r"(?:has|have)(?:own)?(?:property|key)$")
_UPPER_LIMIT = re.compile(r"less|below|atmost|(?:assert|expect|be|check|require)l[te]$")
_LOWER_LIMIT = re.compile(r"greater|above|atleast|(?:assert|expect|be|check|require)g[te]$")
_EXACT = re.compile(r"eq|same|be$|is$|exactly|snapshot|with$|times$|length|size|count")
_APPROXIMATE = re.compile(r"approx|almost|close|near|within|delta|epsilon", re.IGNORECASE)
_WHOLE_OBJECT = re.compile(r"snapshot|matchobject|equivalent|haveattributes")

# The next patterns read its operands.
_TYPE_ARGUMENTS = re.compile(r"< [\w ,.?]+ > \((?! \))")
_LIST_LITERAL = re.compile(r"(?:===?|\) \(|,|vec !) [\[{] [^\]}]* , .* [\]}](?: \))*$")
_ANY_ERROR = re.compile(r"\b(?:Exception|BaseException|Throwable|StandardError|Error)\b")
_PLACEHOLDER = re.compile(r"\b(?:expect \. (?:any\w*|\w+Containing|stringMatching)|ANY)\b")
# An `or` that supplies an empty default offers no second way to pass.
_EMPTY_DEFAULT = re.compile(r' (?:or|\|\|) (?:\[ \]|\{ \}|"|0) \)')
_LIST = r"[(\[{] ([^()\[\]{}]+?)(?: ,)? [)\]}]"
_ALWAYS_TRUE = re.compile(
    r"""
      (?: \b or | \|\| ) \ (?: [tT]rue | 1 ) \b | ^ (?: \(\ )? [tT]rue\ (?: or | \|\| )
    | \b (?: len\ \( .* \) | length | size\ \(\ \) | len\ \(\ \) ) \ >=\ 0 (?: \ \) )* $
    """,
    re.VERBOSE,
)
_TOLERANCE = re.compile(
    rf"""
    \b (?: abs | rel | [ar]tol | (?: abs | rel ) _tol | delta | epsilon | accuracy | tolerance
         | be_within | [iI]sWithin | [wW]ithin | offset ) \ [=:(] \ {_NUMBER}
    """,
    re.VERBOSE,
)
_DIGITS = re.compile(r"\b(?:(?:places|decimal|precision) [=:]|toBeCloseTo \( .* ,) (\d{1,2}) \)")
_THIRD_ARGUMENT = re.compile(rf" , .* , {_NUMBER} \)(?: ;)?$")


def read_assertion(tokens: list[str], line: int, *, is_python_assert: bool = False) -> Assertion | None:
    """Return the assertion that a statement makes, or None if it makes none."""
    code = code_of(tokens)
    start = 0 if _ASSERTING_START.match(code) else _asserting_word_at(tokens)
    if start is None:
        return helper_call(tokens, line) if _HELPER_CALL.match(code) else None
    matchers, operands = _split(tokens, start)
    assertion = _assertion(line, tokens, matchers, operands)
    if _checks_nothing(tokens, matchers, operands, is_python_assert):
        return replace(assertion, strength=Strength.TRIVIAL)
    return assertion


def helper_call(tokens: list[str], line: int) -> Assertion:
    """Return the assertion that a call to an asserting helper amounts to."""
    return Assertion(line, without_layout(tokens), _names(tokens), _literals(tokens), is_repeated=True)


def failing_condition(tokens: list[str], line: int) -> Assertion:
    """Return the assertion that `if CONDITION { fail }` amounts to."""
    condition = tokens[1:]
    if ";" in condition:
        condition = condition[condition.index(";") + 1 :]
    if tokens[0] == "if":
        swapped = _OPPOSITES | {"&&": "||", "||": "&&", "false": "true"}
        condition = [swapped.get(token, token) for token in condition if token != "!"]
    return _assertion(line, tokens, "assert", condition)


def _checks_nothing(tokens: list[str], matchers: str, operands: list[str], is_python_assert: bool) -> bool:
    """Tell whether a statement only looks like an assertion."""
    if tokens[0] == "expect" and tokens[1:2] == ["("]:
        has_uncalled_matcher = re.search(r"\. to[A-Z]\w+(?: ;)?$", code_of(tokens))
        return matchers == "expect" or has_uncalled_matcher is not None
    if matchers == "warns" and operands[1:2] == ["None"]:
        return True  # This only records the warnings.
    # A string and a tuple are true. Outside Python, `assert(a, "message")` is a call.
    is_string = len(operands) == 1 and operands[0].startswith('"')
    is_tuple = operands[:1] == ["("] and _is_one_group(operands) and len(_arguments(operands[1:-1])) > 1
    return is_python_assert and (is_string or is_tuple)


def _is_one_group(tokens: list[str]) -> bool:
    """Tell whether the bracket that the tokens start with closes only at their end."""
    depths = accumulate((token in _OPENERS) - (token in _CLOSERS) for token in tokens[:-1])
    return all(depths)


def _asserting_word_at(tokens: list[str]) -> int | None:
    if tokens and tokens[0] in ("def", "function", "func", "fn", "import", "from"):
        return None
    for index, token in enumerate(tokens):
        if not _ASSERTING_WORD.fullmatch(token):
            continue
        following = tokens[index + 1] if index + 1 < len(tokens) else ""
        is_infix = token.startswith(("should", "must_", "wont_")) and following not in ("=", ":", ",", ")")
        # Rust's `result.expect("…")` unwraps a value, and asserts nothing of it.
        is_unwrap = (
            token == "expect" and tokens[index - 1] == "." and code_of(tokens[index + 2 :][:2]) == '" )'
        )
        if not is_unwrap and (following in _CALL_FOLLOWS or is_infix or (index == 0 and following != "=")):
            return index
    return None


def _split(tokens: list[str], start: int) -> tuple[str, list[str]]:
    """Separate the chain of matchers that begins at `start` from the operands."""
    rest = tokens[start + 1 :]
    is_keyword = tokens[start] == "assert" and rest[:1] not in (["."], ["!"], ["::"])
    if is_keyword or not rest or rest[0] not in _CALL_FOLLOWS:
        operands = tokens[:start] + rest
        if is_keyword:
            operands = _arguments(rest)[0]
        return re.sub(r"[\W_]", "", tokens[start].lower()), operands
    is_fluent = tokens[start].lower().startswith(_AFTER_THEIR_SUBJECT) or rest[:2] == ["(", ")"]
    matchers, operands = [], tokens[:start] if is_fluent else []
    depth = 0
    for token in tokens[start:]:
        depth += (token in _OPENERS) - (token in _CLOSERS)
        if depth < 0:
            break
        if depth == 0 and is_name(token):
            matchers.append(token)
        elif depth > 0 or token not in (".", "!", ";", "::", "->"):
            operands.append(token)
    return re.sub(r"[\W_]", "", "".join(matchers).lower()), operands


def _arguments(tokens: list[str]) -> list[list[str]]:
    """Split tokens at the commas that are outside all brackets."""
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += (token in _OPENERS) - (token in _CLOSERS)
        if token == "," and depth == 0:
            arguments.append([])
        else:
            arguments[-1].append(token)
    return arguments


def _assertion(line: int, tokens: list[str], matchers: str, operands: list[str]) -> Assertion:
    code = _TYPE_ARGUMENTS.sub("(", code_of(operands))
    # In a chain, "not null" only prepares for the matcher after it.
    matchers = re.sub(r"isnotnull(?=.)", "", matchers)
    sides = _sides(operands)
    literal_sides = [side for side in sides if not _names(side)]
    has_object = "{" in operands or "[" in operands
    compares_several = (has_object and operands.count(",") > 1) or _LIST_LITERAL.search(code) is not None
    return Assertion(
        line,
        without_layout(tokens),
        _names(operands),
        _literals(operands),
        strength=_strength(matchers, operands, code),
        tolerance=_tolerance(matchers, code_of(tokens)),
        bound=_bound(matchers, code),
        alternatives=_alternatives(matchers, code),
        expected=without_layout(literal_sides[0]) if len(literal_sides) == 1 else "",
        examined_call=outermost_call(next(filter(_names, sides), [])),
        compares_with_itself=len(sides) == 2 and sides[0] == sides[1],
        is_about_an_error=bool(_RAISES.search(matchers)),
        is_repeated=bool(_WHOLE_OBJECT.search(matchers)) or compares_several,
    )


def _sides(operands: list[str]) -> list[list[str]]:
    """Split operands into the values that are compared."""
    sides: list[list[str]] = [[]]
    depth, outermost = 0, int(operands[:1] == ["("])
    for token in operands:
        depth -= token in _CLOSERS
        if depth < outermost or (depth == outermost and token in (",", "==", "===", "is")):
            sides.append([])
        else:
            sides[-1].append(token)
        depth += token in _OPENERS
    return [side for side in sides if side]


def outermost_call(expression: list[str]) -> str:
    """Return the last function that an expression calls outside all brackets, or an empty string."""
    name, depth = "", 0
    for token, following in pairwise(expression):
        depth += (token in _OPENERS) - (token in _CLOSERS)
        if depth == 0 and is_name(token) and following == "(":
            name = token
    return name


def _names(tokens: list[str]) -> frozenset[str]:
    names = frozenset(token for token in tokens if is_name(token) and token.lower() not in _CONSTANTS)
    return names - _KEYWORDS


def _literals(tokens: list[str]) -> frozenset[str]:
    constants = (token.lower() for token in tokens if token.lower() in _CONSTANTS)
    return frozenset((*filter(is_literal, tokens), *constants))


def _strength(matchers: str, operands: list[str], code: str) -> Strength | None:
    is_negated = bool(_NEGATED.search(matchers))
    if _RAISES.search(matchers):
        return Strength.WEAK if is_negated else _strength_of_raising(matchers, code)
    if _is_trivial(matchers, operands, code):
        return Strength.TRIVIAL
    if is_negated:
        is_inequality = re.search(r"(?:equals?|equalto|eq|be|ne)$", matchers)
        return Strength.WEAK if _NOTHING.search(matchers) or is_inequality else None
    if _WEAK.search(matchers) or re.match(r"(?:\( )?(?:typeof|type \(|Array \. isArray) ", code):
        return Strength.WEAK
    if _TRUTHY.search(matchers):
        return _strength_of_condition(operands, code)
    if _LOWER_LIMIT.search(matchers) and code.endswith(" 0 )"):
        return Strength.WEAK
    if any(pattern.search(matchers) for pattern in (_PARTIAL, _UPPER_LIMIT, _LOWER_LIMIT)):
        return Strength.PARTIAL
    if _HAS_A_KEY.search(matchers):
        # A second argument is the key's value.
        return Strength.EXACT if "," in operands else Strength.PARTIAL
    if _EXACT.search(matchers) or _APPROXIMATE.search(matchers):
        return Strength.PARTIAL if _PLACEHOLDER.search(code) else Strength.EXACT
    return None


def _strength_of_raising(matchers: str, code: str) -> Strength | None:
    """Rank "raises" by whether it names a message, only a type, or neither."""
    if "message" in matchers or "regex" in matchers or re.search(r'\bmatch =|[(,] " \)$', code):
        return Strength.EXACT
    if matchers.startswith("expect") and re.search(r"(?:\) \(|,) [a-z]\w* \)$", code):
        return None  # A variable may hold a message.
    names_a_type = re.search(r"\b[A-Z]\w+", _ANY_ERROR.sub("", code))
    accepts_any = code.endswith("( )") or not code or _ANY_ERROR.search(code)
    return Strength.WEAK if accepts_any and not names_a_type else Strength.PARTIAL


def _strength_of_condition(operands: list[str], code: str) -> Strength | None:
    code = _EMPTY_DEFAULT.sub(" )", code)
    conjuncts = re.split(r" (?:and|&&) ", code)
    if len(conjuncts) > 1 and not re.search(r" (?:or|\|\|) ", code):
        strengths = [_strength_of_condition(operands, each) for each in conjuncts]
        return None if None in strengths else max(each for each in strengths if each is not None)
    if re.search(r"(?:!==?|is not) |> 0\b|>= 1\b|\b(?:isinstance|instanceof|typeof|is_some|is_ok)\b", code):
        return Strength.WEAK
    is_comparison = re.search(r"===? |\bis |Equal \(|\. equals \(", code)
    if is_comparison and not re.search(r" (?:or|\|\|) ", code) and not _PLACEHOLDER.search(code):
        return Strength.EXACT
    if re.search(r"(?:^|\( )(?:not|!) | not in ", code):
        return None
    if is_comparison or re.search(r" (?:in|[<>]=?) |(?i:contains|includes|startswith|hasprefix) \(", code):
        return Strength.PARTIAL
    is_predicate = re.search(r"\b(?:contains\w+|any|all|every|some|none|matches|(?:is|has)[A-Z_]\w*)\b", code)
    return Strength.WEAK if operands and not is_predicate else None


def _is_trivial(matchers: str, operands: list[str], code: str) -> bool:
    """Tell whether the assertion holds whatever the code under test does."""
    if _ALWAYS_TRUE.search(code):
        return True
    if not _names(operands):
        # Ruby's `is_expected.to eq(1)` and supertest's `.expect(200)` have their subject elsewhere.
        values = [token.lower() for token in operands if is_literal(token) or is_name(token)]
        is_true = values[:1] in (["true"], ["1"]) and bool(_TRUTHY.search(matchers))
        return is_true or (len(values) == 2 and values[0] == values[1])
    # `f() == f()` may well test that `f` is stable, so only plain values count.
    sides = re.fullmatch(r"(?:\( )?(?:t , )?([\w .]+) (?:,|===?|is|\) \() ([\w .]+)(?: \))?", code)
    return sides is not None and sides[1] == sides[2]


def _alternatives(matchers: str, code: str) -> int:
    """Count the `or`s of an assertion, and the commas in its list of accepted values."""
    if matchers.endswith(("assertin", "bein", "isin", "oneof")):
        accepted = re.search(rf"(?:,|\) \() {_LIST}", code)
    elif "contain" in matchers:
        accepted = re.match(rf"\( {_LIST} \)", code)
    else:
        accepted = None if " for " in code else re.search(rf" in {_LIST}", code)
    ors = re.findall(r" (?:or|\|\|) ", _EMPTY_DEFAULT.sub(" )", code))
    return len(ors) + (accepted[1].count(",") if accepted else 0)


def _tolerance(matchers: str, code: str) -> float | None:
    """Return how far off a number may be, or None if the assertion isn't about that."""
    if digits := _DIGITS.search(code):
        return 10.0 ** -int(digits[1])
    is_approximate = _APPROXIMATE.search(code) is not None
    if stated := _TOLERANCE.findall(code) if is_approximate or "accuracy :" in code else None:
        return max(map(_number, stated))
    third = _THIRD_ARGUMENT.search(code)
    if third and (_APPROXIMATE.search(matchers) or (matchers.endswith("equals") and "." in third[1])):
        # The third argument of unittest's `assertAlmostEqual` counts decimal places.
        return 10.0 ** -min(_number(third[1]), 99) if "almost" in matchers else _number(third[1])
    if "tobecloseto" in matchers:
        return 0.01
    return 1e-6 if re.search(r"\bapprox \(|AlmostEqual|\b(?:is|all)close\b", code) else None


def _bound(matchers: str, code: str) -> float | None:
    if comparison := re.search(rf"([<>])=? {_NUMBER}(?: \))*$", code):
        return _number(comparison[2]) if comparison[1] == "<" else -_number(comparison[2])
    limit = re.search(rf"[(,] {_NUMBER} \)$", code)
    if limit and _UPPER_LIMIT.search(matchers):
        return _number(limit[1])
    if limit and _LOWER_LIMIT.search(matchers):
        return -_number(limit[1])
    return None


def _number(digits: str) -> float:
    return float(digits.replace("_", ""))
