"""Drops or lowers the matches that a reviewer would let pass, such as those in a test or a copied library.

This goes by the file's role and by its syntax, so that no local's name can lower a finding.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from msgspec.structs import replace

from pullgate.analysis import paths
from pullgate.analysis.flow.dialect import EVERY_RULE
from pullgate.analysis.syntax import surroundings
from pullgate.analysis.syntax.dropped_errors import hides_a_failure
from pullgate.analysis.syntax.layout import formatted_place
from pullgate.analysis.syntax.prints import stray_prints
from pullgate.analysis.syntax.source import Match, Source
from pullgate.analysis.syntax.structure.variables import FUNCTIONS
from pullgate.analysis.syntax.tree import ancestors, field, text_of

_NEEDS_AN_ATTACKER = EVERY_RULE | {"tls-verification-off", "weak-crypto", "unverified-download"}
# Tests do these on purpose, to see what happens.
_TESTED_ON_PURPOSE = {"self-comparison", "missing-interpolation", "swallowed-error", "mutable-default"}
# These object to a way of working, which a function that already has it has decided on.
_PRACTICES = {"tls-verification-off", "weak-crypto", "missing-timeout", "not-portable", "swallowed-error"}
_OWN_MACHINE = r"\blocalhost\b|127\.0\.0\.1"
# Strings of the protocols that prescribe a weak algorithm.
_OLD_PROTOCOL = r"pwnedpasswords|htpasswd|\{SHA\}|\bNTLM\b|\bDigest username="
_MINIFIED_LINE_BYTES = 1000
_MINIFIED_STATEMENTS = 10


def judge(source: Source, matches: list[Match], old_matches: list[Match]) -> Iterator[Match]:
    """Yield the matches that are worth reporting, some of them lowered to `info`."""
    kinds = source.kinds
    if "fixture" in kinds:
        return
    matches = [match for match in matches if not _is_minified(source, match)]
    prints = [match for match in matches if match.prints]
    strays = stray_prints(source, prints, any(match.prints for match in old_matches))
    others = (_in_its_place(source, match, kinds) for match in matches if not match.prints)
    is_copied, habits = _is_copied_library(source), _habits(old_matches)
    practices = {_practice(source.old, match) for match in old_matches} - {None} if source.old else set()
    for match in filter(None, (*strays, *others)):
        is_known = (
            is_copied or _habit(match) in habits or (practices and _practice(source, match) in practices)
        )
        yield replace(match, severity="info") if is_known else match


def _habits(old_matches: list[Match]) -> set[str]:
    """Return what the file has lived with: a name that something else provides, a server with its own CA."""
    seen = Counter(filter(None, map(_habit, old_matches)))
    return {habit for habit, count in seen.items() if count > 1 or habit != "tls-verification-off"}


def _habit(match: Match) -> str | None:
    return {"undefined-name": match.message, "tls-verification-off": match.rule}.get(match.rule)


def _practice(source: Source, match: Match) -> tuple[str, str, str | None] | None:
    """Return the name of the function that has this way of working, with the rule and its message."""
    if match.rule not in _PRACTICES or not source.has_tree:
        return None
    node = source.root.descendant_for_byte_range(match.start, match.start + 1)
    functions = (each for each in ancestors(node) if each.type in FUNCTIONS) if node else ()
    name = next(filter(None, (text_of(field(function, "name")) for function in functions)), None)
    return (name, match.rule, match.message) if name else None


def _is_minified(source: Source, match: Match) -> bool:
    if source.language != "javascript":
        return False
    start = source.start_of_line(source.line_at(match.start))
    line = source.code[start : source.code.find(b"\n", start)].strip()
    is_dense = len(line) > _MINIFIED_LINE_BYTES or (len(line) > 300 and line.count(b" ") < len(line) // 25)
    return is_dense and line.count(b";") + line.count(b"{") >= _MINIFIED_STATEMENTS


def _is_copied_library(source: Source) -> bool:
    """Tell whether a script is where pages keep those of others, or is wrapped for any module loader."""
    if source.language != "javascript":
        return False
    return paths.may_be_copied_library(source.path) or b"&& define.amd" in source.code


def _in_its_place(source: Source, match: Match, kinds: frozenset[paths.Kind]) -> Match | None:
    rule = match.rule
    # Conflict markers have their own rule, and explain why a file has both sides' keys or doesn't parse.
    if rule in ("broken-syntax", "duplicate-key") and _has_conflict(source):
        return None
    if rule == "broken-syntax":
        return _broken(source, match, kinds)
    if "test" in kinds and (rule in _NEEDS_AN_ATTACKER or rule in _TESTED_ON_PURPOSE):
        return None
    if rule == "undefined-name" and ("docs" in kinds or paths.may_be_fragment(source.path, source.text)):
        return None
    is_handler = rule == "swallowed-error" or (rule == "dropped-error" and match.message is None)
    if is_handler and _is_explained(source, match):
        return None
    if rule == "tls-verification-off" and source.has_tree and surroundings.is_optional(source, match):
        return None
    is_minor = match.severity == "info" or _is_minor(source, match, kinds)
    return replace(match, severity="info") if is_minor else match


def _is_explained(source: Source, match: Match) -> bool:
    """Tell whether a handler holds a comment, by which its author explains dropping the error."""
    handler = slice(match.start, source.text.find(b"\n", match.end))
    return source.text[handler] != source.code[handler]


@lru_cache(maxsize=1)
def _has_conflict(source: Source) -> bool:
    return re.search(rb"(?m)^(?:<{7}|>{7}) ", source.text) is not None


def _is_minor(source: Source, match: Match, kinds: frozenset[paths.Kind]) -> bool:
    rule = match.rule
    if rule == "swallowed-error":
        return (
            bool(kinds)
            or paths.is_tooling(source.path)
            or not hides_a_failure(*formatted_place(source, match))
        )
    if rule in ("not-portable", "unchecked-null"):
        return bool(kinds) or paths.is_tooling(source.path)
    if (rule in _NEEDS_AN_ATTACKER or source.language == "workflow") and kinds - {"script"}:
        return True
    if rule in EVERY_RULE and source.language != "shell" and paths.is_tooling(source.path):
        return True
    return _does_no_harm(source, match)


def _does_no_harm(source: Source, match: Match) -> bool:
    """Tell whether the code shows that the problem most likely does no harm, or is not a choice."""
    if not source.has_tree:
        command = source.excerpt(match.start, match.end)
        return match.rule == "tls-verification-off" and re.search(_OWN_MACHINE, command) is not None
    if match.rule == "tls-verification-off":
        return any(re.search(_OWN_MACHINE, text) for text in surroundings.strings_for(source, match))
    if match.rule == "weak-crypto":
        strings = surroundings.strings_of_function(source, match)
        return surroundings.is_optional(source, match) or any(
            re.search(_OLD_PROTOCOL, text) for text in strings
        )
    return match.rule == "unsafe-deserialization" and surroundings.follows_call(
        source, match, "compare_digest"
    )


def _broken(source: Source, match: Match, kinds: frozenset[paths.Kind]) -> Match | None:
    if paths.may_be_fragment(source.path, source.text):
        return None
    if kinds <= {"script"}:
        return match
    # Among tests and docs, a file that never parsed is mostly an input or a fragment, unless it is a test.
    if source.old is None and kinds & {"test", "docs"} and not paths.is_test(paths.file_name(source.path)):
        return replace(match, severity="info")
    return replace(match, severity=match.severity or "warning")
