"""Selects ruff's checks for certain bugs, and narrows those that also find matters of taste."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from pullgate.analysis.languages.python.bugs import parameters
from pullgate.analysis.syntax.source import Match, Source

SELECTION = {
    "duplicate-definition": "F811 PIE794",
    "identical-branches": "RUF034",
    "unreachable-code": "B025",
    "empty-assertion": "PGH005 RUF040",
    "async-mistake": "ASYNC210 ASYNC212 ASYNC221 RUF006",
    "lost-value": "ARG001 ARG002 F841",
    "api-misuse": (
        "B002 B003 B016 B029 B035 F901 PLE0100 PLE0101 PLE0302 PLE0303 PLE0304 PLE0307 PLE0309 PLE0605 "
        "PLE0643 PLE1141 PLE1310 PLE1507 PLE4703 PLW0245 PLW0711 PLW1501 PLW2101 PT019 RUF008 RUF016 RUF024 "
        "RUF026 RUF064 RUF074 TC004 ASYNC251 B018 B909 COM818 ISC004 PLE0211 PLE1142 "
        "B023 B032 FAST003 G101 PLE0237 PLE1132 PLE1700 RUF066 RUF073"
    ),
}
_BLOCKS_THE_LOOP = (
    "This stops the whole event loop until it ends. Await an async version, or use `to_thread`."
)
# ruff's own words for these name a matter of style, and not what goes wrong.
_MESSAGES = {
    "RUF034": None,
    "B025": "An earlier handler catches the same exception, so this one never does.",
    "PGH005": "A mock accepts this without checking anything. Call one of its `assert_…` methods.",
    "RUF040": "The value after the comma is only the failure's message, and is not compared.",
    "PLW0711": "Only the first of these exceptions is caught. List them in a tuple.",
    "PLE1310": "`strip` removes any of these characters, not this prefix or suffix.",
    "PT019": "pytest finds fixtures by name, and has none with this leading underscore.",
    "B018": "This method is named but not called.",
    "B909": "The loop removes from the collection that it goes through. Go through a copy.",
    "COM818": "The trailing comma makes this value a tuple.",
    "ISC004": "Without a comma, these strings are joined into one item.",
    "RUF024": "All the keys share this one mutable value.",
    "RUF064": "This mode is decimal, so it sets other permissions than its digits suggest.",
    "TC004": "This is imported only for type checkers, but is used when the program runs.",
    "ASYNC251": "`time.sleep` stops the whole event loop. Use `await asyncio.sleep`.",
    "ASYNC210": _BLOCKS_THE_LOOP,
    "ASYNC212": _BLOCKS_THE_LOOP,
    "ASYNC221": _BLOCKS_THE_LOOP,
    "RUF006": "The event loop keeps only a weak reference, so this task can vanish midway. Keep the result.",
    "B023": "When this function runs, the loop may have moved on. Bind the variable as a default.",
    "B032": "This is an annotation and assigns nothing. Write `=` for the colon.",
    "G101": "A log record already has this key, so the call fails. Give it another name.",
}
_PYTEST_FIXTURES = (
    "tmp_path",
    "tmp_path_factory",
    "tmpdir",
    "monkeypatch",
    "capsys",
    "capfd",
    "caplog",
    "request",
)


def narrowed(source: Source, match: Match, said: str) -> Match | None:
    """Word one of ruff's reports, or return None if it is not certainly a bug. `said` is ruff's message."""
    match = replace(match, message=_MESSAGES.get(match.code, said))
    narrower = _NARROWERS.get(match.code)
    return narrower(source, match) if narrower else match


def _redefinition(source: Source, match: Match) -> Match | None:
    """Keep a `def` or `class` that replaces another. A repeated import is harmless."""
    earlier = re.search(r"from line (\d+)", match.message or "")
    if earlier is None:
        return None
    name = source.text[match.start : match.end]
    twin = source.offset_of(int(earlier[1]) - 1, 0)
    definition = re.compile(rb"([ \t]*)(?:async\s+def|def|class)\s+%s\b" % re.escape(name))
    first = definition.match(source.text, twin)
    second = definition.match(source.text, source.text.rfind(b"\n", 0, match.start) + 1)
    if not first or not second or first[1] != second[1] or _is_registered(source, twin):
        return None
    return replace(match, message=f"This is also defined on line {source.line_at(twin)}.", twin=twin)


def _is_registered(source: Source, definition: int) -> bool:
    """Tell whether a decorator may have kept the function, as a route's does."""
    decorators = re.findall(rb"(?m)^[ \t]*@([\w.]+)", source.above(definition, 8).rpartition(b"\n\n")[2])
    keeps_nothing = rb"property|staticmethod|classmethod|dataclass|(?:pytest|mock|unittest)\..*|patch.*"
    return not all(re.fullmatch(keeps_nothing, decorator) for decorator in decorators)


def _misspelt_fixture(source: Source, match: Match) -> Match | None:
    name = source.excerpt(match.start, match.end).partition(":")[0]
    return match if name[1:] in _PYTEST_FIXTURES else None


def _number_as_message(source: Source, match: Match) -> Match | None:
    is_comparison = re.search(rb"[=<>]| (?:in|is) ", source.above(match.start, 0))
    return None if is_comparison else match


def _needed_at_run_time(source: Source, match: Match) -> Match | None:
    """Drop a name that the file also binds in another way, such as in an `else` or a module `__getattr__`."""
    name = re.escape(source.text[match.start : match.end].split()[-1])
    bindings = re.findall(rb"\bimport\b[^\n]*\b%s\b|\b%s = " % (name, name), source.text)
    if len(bindings) > 1 or b"__getattr__" in source.text or b"__all__" in source.text:
        return None
    return replace(match, anywhere=True)


def _uncalled_method(source: Source, match: Match) -> Match | None:
    """Reading a property may be meant, so only the names of common methods count."""
    methods = (b".close", b".flush", b".commit", b".rollback", b".release", b".clear", b".raise_for_status")
    is_tested = re.search(rb"raises|Raises|\btry:", source.above(match.start, 2))
    return match if source.text.endswith(methods, 0, match.end) and not is_tested else None


def _removal_in_loop(source: Source, match: Match) -> Match | None:
    """Appending to a list as a queue is a known idiom, and so is leaving the loop just after a removal."""
    removes = re.search(rb"^del |\.(?:remove|pop|discard)$", source.text[match.start : match.end])
    leaves = re.search(rb"\b(?:break|return)\b", source.text[match.end : match.end + 400])
    return match if removes and not leaves else None


def _assigned_tuple(source: Source, match: Match) -> Match | None:
    """Keep `name = value,` with a single value."""
    is_assignment = re.fullmatch(rb"\s*[\w.]+ = [^,]+", source.above(match.start, 0))
    return match if is_assignment else None


def _missing_comma(source: Source, match: Match) -> Match | None:
    """A long text is split on purpose. Two single words are two items."""
    two_words = rb"""(["'])[\w.*-]{2,30}\1\s+(["'])[\w.*-]{2,30}\2"""
    return match if re.fullmatch(two_words, source.text[match.start : match.end]) else None


def _outside_notebook(source: Source, match: Match) -> Match | None:
    """A notebook's cells may use `await` outside a function."""
    return None if source.host else match


def _in_product_code(source: Source, match: Match) -> Match | None:
    """A test or a script has its event loop to itself."""
    return None if source.kinds else match


def _kept_for_later(source: Source, match: Match) -> Match | None:
    """Keep a `lambda` that is stored or handed to a scheduler. Most others run within their own turn."""
    keeps_it = (
        rb"(?:\.(?:append|submit|connect|add_done_callback|call_later)\(|target=|command=|\] = )lambda\b"
    )
    return match if re.search(keeps_it, source.above(match.start, 0)) else None


_NARROWERS: dict[str, Callable[[Source, Match], Match | None]] = {
    "ARG001": parameters.unused_parameter,
    "ARG002": parameters.unused_parameter,
    "ASYNC210": _in_product_code,
    "ASYNC212": _in_product_code,
    "ASYNC221": _in_product_code,
    "ASYNC251": _in_product_code,
    "RUF006": _in_product_code,
    "B023": _kept_for_later,
    "F841": parameters.unused_variable,
    "B018": _uncalled_method,
    "B909": _removal_in_loop,
    "COM818": _assigned_tuple,
    "ISC004": _missing_comma,
    "F811": _redefinition,
    "PLE1142": _outside_notebook,
    "PT019": _misspelt_fixture,
    "RUF040": _number_as_message,
    "TC004": _needed_at_run_time,
}
