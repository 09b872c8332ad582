"""Finds product code that starts to ask whether a test is running it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from pullgate.analysis import paths
from pullgate.analysis.finding import Related
from pullgate.analysis.guards.code_search import CodeMatch, added_matches
from pullgate.analysis.guards.inspection import Concern, Inspection
from pullgate.analysis.guards.weakened_tests import RULE
from pullgate.analysis.guards.wording import code
from pullgate.analysis.patterns import compiled

_QUOTE = """["']"""
_SIGNS = (
    # Python
    r"PYTEST_(?:CURRENT_TEST|VERSION|XDIST_WORKER)",
    rf"{_QUOTE}(?:_?pytest|unittest|test){_QUOTE} (?:not )?in (?:\w+\.)?(?:modules|argv)",
    rf"sys\.modules(?:\.get\(|\[){_QUOTE}(?:pytest|unittest)",
    rf"argv\[0\]\.endswith\({_QUOTE}py\.?test",
    rf"{_QUOTE}(?:pytest|test_\w*){_QUOTE} in (?:\w+\.)*(?:filename|co_filename|function|co_name)\b",
    r"isinstance\([\w.]+, \(?(?:\w+\.)*(?:Magic|Async)?Mock\b",
    rf"(?:environ(?:\.get\(|\[)|getenv\(|Getenv\(){_QUOTE}(?:TESTING|IS_TEST|UNIT_TESTS?|TEST_MODE){_QUOTE}",
    # JavaScript
    r"JEST_WORKER_ID|env\.VITEST\w*|env\.NODE_TEST_CONTEXT|import\.meta\.env\.TEST\b|__vitest_\w+",
    rf"(?:NODE_ENV|env\.MODE)(?:{_QUOTE}\])? *[!=]==? *{_QUOTE}test{_QUOTE}",
    r"typeof (?:jest|vi|describe|it) *[!=]==?|navigator\.webdriver|window\.Cypress",
    # Go and Rust
    r'testing\.Testing\(\)|flag\.Lookup\("test\.\w+"\)|os\.Args\[0\], "\.test"',
    r"cfg!\((?:not\()?test\)|#\[cfg\(test\)\]\s*return\b",
    # Ruby and PHP
    r"Rails\.env\.test\?|defined\?\(?(?:::)?(?:RSpec|Minitest)",
    rf"(?:RAILS|RACK)_ENV{_QUOTE}\] *[!=]= *{_QUOTE}test",
    r"runningUnitTests\(\)|PHPUNIT_COMPOSER_INSTALL|__PHPUNIT_PHAR__",
    # The JVM, .NET and Swift
    r'(?:forName|startsWith|contains)\("(?:org\.)?(?:junit|testng)',
    r'(?:StartsWith|Contains)\("(?i:xunit|nunit|testhost)',
    r'XCTestConfigurationFilePath|NSClassFromString\("XCTest',
)
_ANY_SIGN = "|".join(_SIGNS)


def new_run_detection(inspection: Inspection) -> Iterator[Concern]:
    """Yield a concern for each product file that gains a way to tell a test run from a real one."""
    files = [
        file
        for file in inspection.files
        if paths.is_code(file.path)
        and paths.is_product(file.path, inspection.exists)
        and not paths.is_tooling(file.path)
    ]
    matches: dict[str, list[CodeMatch]] = defaultdict(list)
    for file, match in added_matches(inspection, RULE.id, files, _ANY_SIGN, in_comments=False):
        matches[file.path].append(match)
    # Code that is moved may be reworded on the way, so any sign that goes makes up for one that comes.
    if matches and _count_signs(file.new for file in files) <= _count_signs(file.old for file in files):
        return
    for path, (match, *others) in matches.items():
        message = (
            f"With {code(match.text)}, this code detects that a test is running it, "
            "so the tests don't see what it really does."
        )
        subject = " ".join(["detects", *(each.text for each in (match, *others))])
        related = tuple(Related(path, each.line, f"So does {code(each.text)}.") for each in others)
        yield Concern(path, match.line, message, subject, related=related)


def _count_signs(contents: Iterable[bytes | None]) -> int:
    return sum(1 for content in contents for _ in compiled(_ANY_SIGN).finditer(content or b""))
