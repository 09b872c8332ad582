"""Recognises how the usual runners are told to leave a test out. Patterns read `Statement.code`."""

import re

from pullgate.analysis.guards.weakened_tests.model import SkipKind

_MARKS: dict[SkipKind, str] = {
    "skipped on a condition": r"""
          \.\ (?: skipif | skipIf | skipUnless | runIf | if | todoIf ) \ \(     # pytest, Vitest, Bun
        | @\ (?: skip_?[iI]f | skip_?[uU]nless ) \w*                            # unittest
        | [@\[]\ (?: (?: Disabled | Enabled ) (?: If | On | For ) | Requires (?: Php | Op ) ) \w*
        | \b skip\ :\ (?! " | true\b | false\b )                                # node:test
        | \?\ .*\b (?: it | test | describe ) \ \.\ skip\b                       # isWindows ? it.skip : it
        | cfg_attr\ .*\ ignore\b | \.\ enabled\ \(\ if\b
    """,
    "expected to fail": r"""
          \b (?: xfail | expectedFailure | should_panic ) \b
        | \.\ (?: fails | failing | fail ) \ [(.]                               # Vitest, Jest, Playwright
        | \b expected \w* \ =\ (?: AssertionError | Throwable ) \b              # JUnit, TestNG
    """,
    "skipped": r"""
          \.\ (?: skip | todo | fixme | disabled ) \b
        | @\ (?: \w+\ \.\ )* (?: skip | Ignore | Disabled | nottest ) \b        # unittest, JUnit
        | [\[,]\ (?: ignore | Ignore | Explicit ) \ [\](,=]                     # Rust, NUnit, MSTest
        | \b (?: Skip | Ignore ) \ =\ "                                         # xUnit
        | \b enabled\ =\ false\b                                                # TestNG, Kotest
        | \b (?: skip | todo | pending | ignore ) \ :\ (?! false\b )            # node:test, RSpec, Deno
        | \ : (?: skip | pending ) \b | ->\ (?: skip | todo ) \ \(              # RSpec, Pest
        | ^ (?: [xX] | P (?=[A-Z]) ) (?i: it | test | describe | context | specify | example | scenario ) \b
        | ^ (?: skip | pending ) \ " | ,\ (?: if\ :\ false | unless\ :\ true ) \b
        | \b DISABLED_\w                                                        # GoogleTest
        | \b cfg\ \(\ (?: any\ \(\ \) | (?i: false ) )
    """,
    "built only on a condition": r"^ \#\ \[\ cfg\ \( (?! \ test\ \) )",
    "retried until it passes": r"""
        (?: mark\ \. | @ ) \ (?: flaky | RetryingTest ) \b | \[\ Retry\ \( | \b retry\ :\ [1-9]
    """,
}
_CALLS: dict[SkipKind, str] = {
    "skipped on a condition": r"""
          \b importorskip\ \(
        | ^ (?: \w+\ \.\ )* (?: assume (?: True | False | That | NotNull ) | Assume\ \.\ That ) \ \(
        | \b XCTSkip (?: If | Unless ) \b | ^ Skip\ \.\ If | ^ Assert\ \.\ Skip (?: When | Unless )
        | ^ test\ \.\ skip\ \(\ (?! \) | " | true )                             # Playwright
    """,
    "expected to fail": r"""
        ^ (?: pytest\ \.\ xfail | XCTExpectFailure | withKnownIssue | test\ \.\ fail ) \b
        | ^ pending (?: $ | \ " | \ \( )
    """,
    "skipped": r"""
          ^ (?: return\ )? (?: pytest | this | t | ctx | context | test ) \ \.\ (?: skip | todo | fixme ) \ \(
        | ^ \w+\ \.\ skip\ \(\ (?: " | reason\b )                               # pytest under another name
        | ^ (?: \w+\ \.\ (?: T\ \(\ \)\ \.\ )? )? Skip (?: f | Now )? \ \(      # Go
        | \b (?: skipTest | markTestSkipped | markTestIncomplete | XCTSkip | GTEST_SKIP ) \ \(
        | ^ raise\ (?: \w+\ \.\ )? SkipTest \b
        | ^ Assert\ \.\ (?: Ignore | Inconclusive | Skip | Pass ) \ \(
        | ^ (?: skip | omit ) (?: $ | \ " | \ \(\ [")] )
        | ^ __test__\ =\ False
    """,
}
_FOCUS = re.compile(
    r"""
      \.\ only\b | \b (?: only | focus ) \ :\ true\b | \ :focus\b
    | ^ [fF] (?i: it | describe | context ) \b
    """,
    re.VERBOSE,
)
_MAY_SKIP_HERE = re.compile(
    r"(?i)skip|fail|todo|fixme|pending|omit|assume|ignore|inconclusive|incomplete|pass \(|knownissue|__test__"
)

# A name for a skip, as in `slow = pytest.mark.skipif(…)` and `const itOnLinux = isLinux ? it : it.skip`.
_ALIAS = rb"""(?mx)
      ^ [ \t]* (?: (?: export\ )? (?: const | let | var ) \ )? (?P<name> \w+ ) \ =\s+
      (?P<value> (?: (?: pytest\. )? mark | unittest ) \. (?: skip | xfail | expectedFailure ) \w* \(?
               | [^;={]{0,80}? (?: [=!]==? [^;={]{0,80}? )?                     # perhaps a condition
                 \b (?: it | test | describe ) \. (?: skip | todo | runIf | fail ) \w* \(? )
    | ^ from\ (?: unittest | pytest ) \ import\ .*?
      \b (?P<imported> skip\w* | expectedFailure ) \ as\ (?P<other> \w+ )
"""

MAY_SKIP = re.compile(
    rb"""(?ix) skip | ignore | disabled | enabled | fail | todo | fixme | pending | only | focus
    | omit | assume | explicit | inconclusive | incomplete | requires | should_panic | knownissue
    | nottest | __test__ | exit | \.(?:run)?if\b | \.pass\b | cfg\(
    | flaky | retry | expected\w*\ *= | ,\ (?:if|unless):
    | \b[xfp](?:it|test|describe|context|specify|example|scenario)\b"""
)
"""Source text that this doesn't match has no skip, which spares lowering it."""


def skip_aliases(text: bytes) -> dict[str, str]:
    """Return the code that each of a file's own names for a skip stands for."""
    aliases = {}
    for match in (
        re.finditer(_ALIAS, text) if re.search(rb"skip|xfail|Failure|\.todo|runIf|\.fail", text) else ()
    ):
        if match["name"]:
            aliases[match["name"].decode()] = " ".join(
                re.findall(r"\w+|\S", match["value"].decode(errors="replace"))
            )
        else:
            aliases[match["other"].decode()] = f"@ {match['imported'].decode()}"
    return aliases


def skip_in_heading(code: str) -> SkipKind | None:
    """Return how a test's or a suite's decorators, attributes or options leave it out."""
    return _first_kind(_MARKS, code)


def skip_in_statement(code: str) -> SkipKind | None:
    """Return how a statement leaves out the test or the suite that it stands in."""
    if code.startswith("pytestmark "):
        return skip_in_heading(code)
    return _first_kind(_CALLS, code) if _MAY_SKIP_HERE.search(code) else None


def is_focused(code: str) -> bool:
    """Tell whether a heading asks the runner to run nothing else."""
    return _FOCUS.search(code) is not None


def _first_kind(patterns: dict[SkipKind, str], code: str) -> SkipKind | None:
    # These patterns are compiled only when they are needed, since that takes longer than reading a file.
    return next((kind for kind, pattern in patterns.items() if re.search(pattern, code, re.VERBOSE)), None)
