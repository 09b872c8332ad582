"""Knows which settings of the usual tools make a check stricter or looser."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from pullgate.analysis.guards.weakened_checks.documents import Entry, normalised
from pullgate.analysis.guards.weakened_checks.model import PathFilter, Setting

_Kind = Literal[
    "strict",  # A switch that is off unless it is set.
    "standard",  # A switch that is on unless it is set.
    "lenient",  # A switch that loosens the check.
    "minimum",
    "maximum",
    "severity",
    "enabled",  # A list of rules or presets.
    "disabled",  # A list of rules that are turned off.
    "includes",
    "excludes",
    "excludes regex",
]
_LEVELS = {
    **dict.fromkeys(("off", "0", "false", "no", "none", "allow", "ignore", "silent", "suggestion"), 0),
    **dict.fromkeys(("info", "information", "basic"), 0.5),
    **dict.fromkeys(("warn", "warning", "1", "standard"), 1),
    **dict.fromkeys(("error", "2", "true", "deny", "forbid", "strict", "all"), 2),
}
_TRUE, _FALSE = ("true", "yes", "on", "1", "enable"), ("false", "no", "off", "0", "disable")

# Each pattern must match the end of a dotted key. Its group, or else all of it, names the setting.
_KNOWN: dict[str, dict[_Kind, str]] = {
    "typescript": {
        "strict": r"strict | nounused\w+ | noimplicit(?:returns|override) | nofallthrough\w+ | nounchecked\w+"
        r"| exactoptionalpropertytypes | checkjs | noemitonerror",
        "standard": r"strict\w+ | noimplicit(?:any|this) | alwaysstrict | useunknownincatchvariables",
        "lenient": r"nocheck | suppress\w+errors | allowunreachablecode",
        "excludes": r"^exclude",
        "includes": r"^include",
    },
    "eslint": {
        "severity": r"rules\.([^.]+)",
        "enabled": r"extends",
        "excludes": r"ignores | ignorepatterns | eslintignore",
    },
    "oxlint": {"severity": r"(?:rules|categories)\.([^.]+)", "excludes": r"ignorepatterns"},
    "stylelint": {"excludes": r"ignorefiles | ignorepatterns", "enabled": r"extends"},
    "biome": {
        "severity": r"rules\.\w+\.(\w+)(?:\.level)?",
        "standard": r"linter\.enabled | rules\.recommended",
        "excludes": r"(?:linter|files)\.ignore",
        "includes": r"(?:linter|files)\.includes",
    },
    "next": {"lenient": r"ignorebuilderrors | ignoreduringbuilds"},
    "jest": {
        "excludes regex": r"(?:test|module)pathignorepatterns",
        "includes": r"testmatch",
        "standard": r"diagnostics",
    },
    "vitest": {
        "excludes": r"test\.exclude",
        "includes": r"test\.include",
        "lenient": r"dangerouslyignoreunhandlederrors | test\.update",
        "disabled": r"testnamepattern",
    },
    "playwright": {"excludes": r"testignore | excludespecpattern", "disabled": r"grepinvert"},
    "mocha": {"excludes": r"ignore | exclude", "includes": r"spec"},
    "pytest": {
        "excludes": r"norecursedirs | collect-ignore(?:-glob)? (?: \.append | \.extend )?",
        "includes": r"testpaths",
        "strict": r"xfail-strict",
    },
    "rspec": {"excludes": r"exclude-pattern", "disabled": r"filter-run-excluding"},
    "phpunit": {
        "excludes": r"testsuite\.exclude",
        "includes": r"testsuite\.(?:directory|file)",
        "disabled": r"groups\.exclude\.group",
        "strict": r"failon\w+",
    },
    "coverage": {
        "excludes": r"omit | ^exclude | ^ignore | (?:coverage|nyc|c8)\.exclude",
        "excludes regex": r"coveragepathignorepatterns",
        "lenient": r"informational",
        "strict": r"check-coverage | run\.branch",
        "standard": r"status\.(?:project|patch)(?:\.default\.enabled)?",
        "maximum": r"status\..*threshold",
        "minimum": r"""fail-under | minimum-coverage(?:-by-file)? | status\..*target | limit\.minimum
            | (?: coveragethreshold\..* | thresholds\.(?:.*\.)? | ^ | (?:coverage|nyc|c8)\. )
              (?: lines | branches | functions | statements )""",
    },
    "ruff": {
        "enabled": r"(?:extend-)?(select)",
        "disabled": r"(?:extend-)?(ignore) | per-file-ignores\..+",
        "excludes": r"(?<!format\.)(?:extend-)?exclude",
    },
    "flake8": {
        "enabled": r"(?:extend-)?(select)",
        "disabled": r"(?:extend-)?(ignore) | per-file-ignores",
        "excludes": r"(?:extend-)?exclude",
    },
    "pylint": {"disabled": r"disable", "minimum": r"fail-under", "excludes": r"ignore"},
    "mypy": {
        "strict": r"strict(?:-equality)? | disallow-[\w-]+ | check-untyped-defs"
        r"| warn-(?:return-any|unreachable)",
        "standard": r"strict-optional",
        "lenient": r"ignore-errors | allow-untyped-(?:defs|calls)",
        "disabled": r"disable-error-code",
        "enabled": r"enable-error-code",
        "excludes regex": r"exclude",
        "includes": r"mypy\.files",
    },
    "pyright": {
        "severity": r"typecheckingmode | report\w+",
        "excludes": r"exclude | ignore",
        "includes": r"include",
    },
    "ty": {"severity": r"rules\.([^.]+)", "excludes": r"exclude"},
    "bandit": {"disabled": r"skips", "excludes": r"exclude(?:-dirs)?"},
    "sonar": {"strict": r"qualitygate\.wait", "excludes": r"sonar\.(?:coverage\.)?exclusions"},
    "semgrep": {"excludes": r"ignorepatterns"},
    "audit": {"disabled": r"ignorepatterns | advisories\.ignore(?:\.id)?"},
    "detekt": {"standard": r"[\w-]+\.active"},
    "tox": {"lenient": r"testenv[^.]*\.ignore-outcome"},
    "golangci": {
        "enabled": r"(?:linters|formatters)\.(enable) | ^version",
        "disabled": r"linters\.disable | (?:exclusions\.rules|exclude-rules)\.linters",
        "excludes regex": r"(?:skip|exclude)-(?:dirs|files) | exclusions\.paths",
        "standard": r"run\.tests | issues-exit-code",
        "lenient": r"issues\.new",
    },
    "cargo": {"severity": r"lints\.(\w+\.[\w-]+)(?:\.level)?", "standard": r"lib\.test | autotests"},
    "rubocop": {
        "standard": r"[\w/]+\.enabled",
        "excludes": r"allcops\.exclude",
        "disabled": r"\w+/\w+\.exclude",
    },
    "phpstan": {
        "minimum": r"parameters\.level",
        "excludes": r"excludepaths(?:\.\w+)?",
        "disabled": r"ignoreerrors(?:\.identifier)?",
    },
    "psalm": {"maximum": r"psalm\.errorlevel"},
    "swiftlint": {"disabled": r"disabled-rules", "enabled": r"opt-in-rules", "excludes": r"^excluded"},
    "maven": {
        "lenient": r"(?:checkstyle|spotbugs|pmd|jacoco|enforcer)\.skip | configuration\.skip",
        "standard": r"failonviolation | failonerror | haltonfailure",
        "strict": r"failsonerror | failonwarning",
    },
    "gradle": {
        "lenient": r"(?:is)?ignorefailures",
        "strict": r"(?:all)?warningsaserrors(?:\.set)?",
        "standard": r"(?:is)?abortonerror",
        "minimum": r"minimum",
    },
    "msbuild": {
        "strict": r"treatwarningsaserrors | nullable | enforcecodestyleinbuild",
        "standard": r"runanalyzers\w* | enablenetanalyzers",
        "disabled": r"nowarn | warningsnotaserrors",
        "severity": r"dotnet-diagnostic\.(\w+)\.severity",
        "minimum": r"propertygroup\.threshold",
    },
    "tests": {
        "lenient": r"skiptests | maven\.test\.skip | testfailureignore | test\.failure\.ignore",
        "standard": r"test\.enabled",
        "disabled": r"excludedgroups | excludetags | excludetestsmatching",
        "excludes": r"^exclude | configuration\.excludes\.exclude | compile\.remove",
    },
    "pre-commit": {"excludes regex": r"^exclude | hooks\.exclude"},
}
# A file for one tool may also hold the settings of these.
_ALSO = {
    "jest": "coverage",
    "vitest": "coverage",
    "rspec": "coverage",
    "maven": "tests coverage",
    "gradle": "tests",
    "msbuild": "tests",
}
_TOOL_OF_SECTION = {"nyc": "coverage", "c8": "coverage", "testenv": "tox"}
_SECTION = re.compile(
    r"""(?: tool[.:] )? (?: based )?
    ( pytest | ruff | mypy | pyright | pylint | flake8 | coverage | bandit | ty
    | jest | mocha | eslint | nyc | c8 | testenv )
    (?: config | ignore )? (?: [.:-] | $ )""",
    re.VERBOSE,
)


class Meaning(Struct):
    """Holds what one entry says: the tool that it belongs to, and the facts that follow from it."""

    tool: str
    facts: list[Setting | PathFilter]


def meaning_of(entry: Entry, file_tool: str) -> Meaning | None:
    """Interpret an entry of a file for `file_tool`. Return None if it belongs to no known tool."""
    tool = file_tool
    if file_tool == "shared":
        section = _SECTION.match(entry.key)
        if section is None:
            return None
        tool = _TOOL_OF_SECTION.get(section[1], section[1])
    if tool == "pytest" and entry.key.endswith("filterwarnings") and entry.value.split()[:1] == ["error"]:
        return Meaning(tool, [Setting(tool, "warnings", 1, 0, "filterwarnings", "error", is_entry=True)])
    if tool == "mypy" and entry.key.endswith("mypy.follow-imports") and entry.value == "skip":
        return Meaning(tool, [Setting(tool, "follow-imports", 0, 1, "follow_imports", "skip")])
    for candidate in (tool, *_ALSO.get(tool, "").split()):
        for kind, pattern in _KNOWN.get(candidate, {}).items():
            if match := re.search(rf"(?:^|(?<=\.))(?:{pattern})$", entry.key, re.VERBOSE):
                start, end = match.span(match.lastindex or 0)
                name, key = entry.key[start:end], entry.written_key[start:end]
                return Meaning(tool, list(_facts(candidate, kind, name, key, entry)))
    return Meaning(tool, [])


def _facts(tool: str, kind: _Kind, name: str, key: str, entry: Entry) -> Iterator[Setting | PathFilter]:
    word = entry.value.strip().lower()
    scope = entry.scope
    if tool == "mypy" and entry.key.startswith("mypy-"):
        scope = entry.key.removeprefix("mypy-").rpartition(".")[0]
    if "per-file-ignores." in name:
        key, _, scope = key.partition(".")

    def setting(level: float, default: float | None) -> Setting:
        return Setting(tool, name, level, default, key, entry.value, scope=scope)

    if kind in ("strict", "standard", "lenient") and word in (*_TRUE, *_FALSE):
        is_strict = (word in _TRUE) != (kind == "lenient")
        # Turning a switch off for some modules only makes sense where it is on for the rest.
        yield setting(int(is_strict), int(kind != "strict" or bool(scope)))
    elif kind == "severity" and word in _LEVELS and entry.position == 0:
        yield setting(_LEVELS[word], 1)
    elif kind in ("minimum", "maximum"):
        yield from threshold(tool, key, "10" if word == "max" else word, is_minimum=kind == "minimum")
    elif kind in ("enabled", "disabled"):
        level = 1 if kind == "enabled" else -1
        for item, files in _items(name, entry.value, scope):
            identity = f"{name} {item}" if files == scope else f"{name}.{files} {item}"
            yield Setting(tool, identity, level, 0, key, item, is_entry=True, scope=files)
    elif kind == "excludes regex":
        yield PathFilter(tool, key, entry.value.replace("<rootDir>", ""), excludes=True, is_regex=True)
    elif kind in ("includes", "excludes") and (not scope or tool != "eslint"):
        patterns = entry.value.replace("<rootDir>/", "")
        if name == "compile.remove":
            patterns = patterns.replace("\\", "/").replace(";", ",")
        for pattern in re.findall(r"(?:\{[^{}]*\}|[^\s,])+", patterns):
            # A negated pattern among those to include leaves files out.
            if kind == "includes" and pattern.startswith("!"):
                yield PathFilter(tool, key, pattern.lstrip("!"), excludes=True)
            else:
                yield PathFilter(tool, key, pattern, excludes=kind == "excludes")


def _items(name: str, text: str, scope: str) -> list[tuple[str, str]]:
    """Split a list of rules, and return each with the files that it is limited to."""
    if name == "per-file-ignores":
        # Flake8 has one text, in which each glob is followed by its rules.
        groups = re.findall(r"([^\s:]+): *((?:[A-Z]+\d*\b(?![./*])[\s,]*)+)", text)
        return [(rule, glob) for glob, rules in groups for rule in re.findall(r"\w+", rules)]
    return [(item, scope) for item in re.findall(r"[^\s,;]+", text) if not item.startswith("$(")]


def threshold(tool: str, key: str, value: str, *, is_minimum: bool) -> Iterator[Setting]:
    """Yield the setting for a limit, if its value is a number."""
    number = re.fullmatch(r"(\d+(?:\.\d+)?)%?", value)
    if number is None:
        return
    name = re.sub(r"^(?:cov-)?(?=fail-under)", "", normalised(key))
    if is_minimum:
        yield Setting(tool, name, float(number[1]), 0, key, value)
    else:
        yield Setting(tool, name, -float(number[1]), None, key, value)
