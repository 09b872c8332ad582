"""Reads settings from YAML nodes, led by the types of `Config`.

The wanted type decides what a word means, so `off` and `no` are a severity, a switch or a label as
their place demands.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, get_args, get_origin, get_type_hints

import msgspec
import re2
import yaml

from pullgate.analysis.config import AgentsConfig, Config, GateConfig, Instruction, ReviewConfig, RuleConfig
from pullgate.analysis.finding import SEVERITY_RANK
from pullgate.analysis.languages.registry import all_languages
from pullgate.analysis.rule import Rule
from pullgate.change.globs import GlobError, matcher
from pullgate.review.config import enforcement, filters
from pullgate.review.config.file import ConfigSource
from pullgate.review.config.yaml_document import Document, did_you_mean, is_null, quoted
from pullgate.settings import Action

_SECTION_TYPES = {
    "review": get_type_hints(ReviewConfig),
    "gate": get_type_hints(GateConfig),
    "agents": get_type_hints(AgentsConfig),
}
_GLOB_LISTS = ("paths", "ignore", "protected_paths")
_RULE_TYPES = get_type_hints(RuleConfig)
_INSTRUCTION_TYPES = get_type_hints(Instruction)
_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_RULE_WITH_KEY = {"max_length": "long-line", "max_lines": "large-change"}
_QUOTED = re.compile(r""" "(?:[^"\\\n]|\\.)*+" | '(?:[^'\\\n]|\\.)*+' | `[^`]*+` | \\. """, re.VERBOSE)
_RULE_ID = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)

Values = dict[str, Any]


def read_sources(sources: Sequence[ConfigSource]) -> Config:
    """Merge settings files into one `Config`. A later file overrides an earlier one, key by key."""
    values: Values = {"review": {}, "gate": {}, "agents": {}, "rules": {}}
    owner, enforced = Config(), []
    for source in sources:
        names = _SettingsFile(source.path, source.in_owner).merge_into(values, source)
        if source.in_owner:
            owner, enforced = msgspec.convert(values, Config), names
    config = msgspec.convert(values, Config)
    # In the owner's own repository, both sources are the same file.
    if sources[0].in_owner and not any(each.may_enforce for each in sources[1:]):
        config = msgspec.structs.replace(config, owners_file=sources[0].content)
    if not enforced:
        return config
    return enforcement.enforce(config, owner, enforced, _built_in_rules())


class _SettingsFile(Document):
    """A document whose keys and values are checked against Pullgate's settings."""

    def merge_into(self, values: Values, source: ConfigSource) -> list[str]:
        """Set each key of `values` that the file gives a value, and return the names that it enforces."""
        enforce_list = None
        sections = self._known_entries(self.parse(source.content), "the file", [*values, "enforce"])
        for section, section_key, body in sections:
            if section == "enforce":
                if not source.may_enforce:
                    hint = "Move it to the file in the owner's `.github` repository."
                    raise self.error(section_key, "a repository can't set `enforce`.", hint)
                enforce_list = body
                continue
            if section == "rules":
                for rule, key, node in self.entries(body, "`rules`"):
                    self._merge_rule(values["rules"].setdefault(rule, {}), rule, node)
                    self._check_rule_exists(values["rules"][rule], rule, key)
                continue
            types = _SECTION_TYPES[section]
            for name, _, node in self._known_entries(body, f"`{section}`", types):
                if not is_null(node):
                    values[section][name] = self._value(node, name, types[name])
        if enforce_list is None or is_null(enforce_list):
            return []
        return self._enforced_names(enforce_list, values["rules"])

    def _enforced_names(self, node: yaml.Node, own_rules: Collection[str]) -> list[str]:
        """Read `enforce`, and put its settings and rules in the place of each section and group."""
        known = enforcement.enforceable_names(own_rules, _built_in_rules())
        names = []
        for name in self._list(node, "enforce"):
            if name not in known:
                hint = did_you_mean(name, known) or did_you_mean(f"rules.{name}", known)
                hint = hint or "Write names such as `rules.hardcoded-secret` or `gate.blocking`."
                raise self.error(node, f"in `enforce`, there is no setting {quoted(name)}.", hint)
            names += known[name]
        return list(dict.fromkeys(names))

    def _known_entries(
        self, node: yaml.Node | None, what: str, known: Collection[str]
    ) -> Iterator[tuple[str, yaml.Node, yaml.Node]]:
        for name, key, value in self.entries(node, what):
            if name not in known:
                raise self.error(key, f"{what} has no key {quoted(name)}.", _hint_for_key(name, known))
            yield name, key, value

    def _merge_rule(self, values: Values, rule: str, node: yaml.Node) -> None:
        if isinstance(node, yaml.ScalarNode) and not is_null(node):
            values["severity"] = self._severity(node)
            return
        for name, key, value in self._known_entries(node, f"the rule {quoted(rule)}", _RULE_TYPES):
            if name in _RULE_WITH_KEY and _RULE_WITH_KEY[name] != rule:
                problem = f"`{name}` is a setting of `{_RULE_WITH_KEY[name]}` only."
                raise self.error(key, problem, "Remove it.")
            if name in ("pattern", "match", "language", "message") and rule in _built_in_rules():
                problem = f"`{rule}` is built in, so its `{name}` can't be set."
                raise self.error(key, problem, "Give your own rule another id.")
            if not is_null(value):
                values[name] = self._value(value, name, _RULE_TYPES[name])

    def _check_rule_exists(self, values: Values, rule: str, key: yaml.Node) -> None:
        """Require a rule that isn't built in to be a well-named rule of the repository's own."""
        if rule in _built_in_rules():
            return
        if values.keys().isdisjoint(("pattern", "match", "language")):
            if rule in {each.group for each in _built_in_rules().values()}:
                hint = f"Set each of its rules instead; `pullgate rules {rule}` lists them."
                raise self.error(key, f"{quoted(rule)} is a group of rules.", hint)
            hint = did_you_mean(rule, _built_in_rules())
            hint = hint or "`pullgate rules` lists them; your own needs a `pattern` or a `match`."
            raise self.error(key, f"there is no rule {quoted(rule)}.", hint)
        if "pattern" in values and not values.keys().isdisjoint(("match", "language")):
            hint = "Use `pattern` alone for a regular expression, or `match` with `language` for code."
            raise self.error(key, f"the rule {quoted(rule)} mixes two kinds of pattern.", hint)
        if ("match" in values) != ("language" in values):
            hint = 'For example: {language: typescript, match: "fetch($$$ARGS)"}'
            raise self.error(key, f"the rule {quoted(rule)} needs both `match` and `language`.", hint)
        if not _RULE_ID.fullmatch(rule):
            hint = "Use up to 64 letters, digits and hyphens."
            raise self.error(key, f"{quoted(rule)} can't be a rule's id.", hint)

    def _value(self, node: yaml.Node, name: str, wanted: Any) -> object:
        """Read a node as the type that the setting `name` has."""
        if name == "instructions":
            item_nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
            return [self._instruction(item_node) for item_node in item_nodes]
        if get_origin(wanted) is tuple:
            return self._list(node, name)
        if name == "approvers":
            counts = self._known_entries(node, "`approvers`", get_args(Action))
            return {action: self._number(count, action) for action, _, count in counts}
        if name == "severity":
            return self._severity(node)
        if name == "pattern":
            return self._pattern(node)
        if name == "match":
            return self._code_pattern(node)
        if name == "language":
            known = [each.name for each in all_languages().values() if each.ast_grep_name]
            return self._choice(node, name, known, f"one of {', '.join(known)}")
        if wanted is bool:
            return _SWITCHES[self._choice(node, name, _SWITCHES, "true or false")]
        if get_origin(wanted) is Literal:
            return self._choice(node, name, get_args(wanted), " or ".join(get_args(wanted)))
        if wanted is int or int in get_args(wanted):
            return self._number(node, name)
        return self.text(node, f"`{name}`")

    def _instruction(self, node: yaml.Node) -> Values:
        """Read one item of `instructions`. Text alone stands for an instruction about every file."""
        self.count_values(node, 1)
        if isinstance(node, yaml.ScalarNode):
            return {"text": self.text(node, "an instruction")}
        values = {
            name: self._value(value, name, _INSTRUCTION_TYPES[name])
            for name, _, value in self._known_entries(node, "an instruction", _INSTRUCTION_TYPES)
            if not is_null(value)
        }
        if "text" not in values:
            raise self.error(node, "an instruction has no `text`.", "Say what the model should look for.")
        return values

    def _list(self, node: yaml.Node, name: str) -> tuple[str, ...]:
        """Read a list, or a single value in place of one."""
        if name == "protected_paths" and node.value == "all":
            raise self.error(node, "`protected_paths` can't be `all`.", "Write `grants: false`.")
        if name in ("paths", "labels") and node.value == "all":
            hint = 'Write `[]` for all of them, or `["all"]` for one with that name.'
            raise self.error(node, f"`{name}` can't be `all`.", hint)
        item_nodes = node.value if isinstance(node, yaml.SequenceNode) else [node]
        items = tuple(item for item_node in item_nodes for item in self._items(item_node, name))
        try:
            if name in ("paths", "protected_paths"):
                items = filters.with_starting_point(items)
            if name in _GLOB_LISTS:
                matcher(items)
        except filters.FilterError as error:
            raise self.error(node, f"`{name}` {error.message}", error.hint) from None
        except GlobError as error:
            raise self.error(node, f"in `{name}`, {error.message}", error.hint) from None
        return items

    def _items(self, node: yaml.Node, name: str) -> list[str]:
        """Read one value of a list, which may hold several items."""
        text = self.text(node, f"each item of `{name}`")
        style = getattr(node, "style", None) or "plain"
        self._check_lines_are_kept(node, name, text, style)
        items = []
        try:
            for item in filters.split_items(text):
                if name == "labels":
                    filters.check_label(item)
                if name in ("paths", "protected_paths") and style == "plain":
                    filters.check_unquoted_path(item)
                items += filters.gitignore_globs(item) if name in _GLOB_LISTS else [item]
        except filters.FilterError as error:
            raise self.error(node, f"in `{name}`, {quoted(text)} {error.message}", error.hint) from None
        self.count_values(node, len(items) - 1)
        return items

    def _check_lines_are_kept(self, node: yaml.Node, name: str, text: str, style: str) -> None:
        """Refuse lines that YAML has joined into one value, as it does with an item indented too far."""
        last_line = node.end_mark.line if node.end_mark.column else node.end_mark.line - 1
        # A `>` block starts on the line before its text.
        first_line = node.start_mark.line + 1 if style == ">" else node.start_mark.line
        is_joined = last_line > first_line
        has_commas = "," in text and " - " not in text
        if style != "|" and is_joined and " " in text and not has_commas:
            problem = f"in `{name}`, YAML joins several lines into {quoted(text)}."
            raise self.error(node, problem, filters.ONE_PER_LINE)

    def _choice(self, node: yaml.Node, name: str, choices: Collection[str], described: str) -> str:
        text = self.text(node, f"`{name}`")
        if text.lower() not in choices:
            hint = f"{did_you_mean(text, choices)} Use {described}.".strip()
            raise self.error(node, f"`{name}` can't be {quoted(text)}.", hint)
        return text.lower()

    def _severity(self, node: yaml.Node) -> str | None:
        """Read a severity or `off`. For `on`, return None, which leaves the rule its own severity."""
        word = self._choice(node, "severity", [*SEVERITY_RANK, *_SWITCHES], "off, info, warning or error")
        if word in SEVERITY_RANK:
            return word
        return None if _SWITCHES[word] else "off"

    def _number(self, node: yaml.Node, name: str) -> int:
        text = self.text(node, f"`{name}`")
        least = 0 if name == "max_findings" else 1
        if not re.fullmatch("[0-9]{1,9}", text) or int(text) < least:
            hint = f"Use a whole number, {least} or more, in digits alone."
            raise self.error(node, f"`{name}` can't be {quoted(text)}.", hint)
        return int(text)

    def _code_pattern(self, node: yaml.Node) -> str:
        """Read `match`. ast-grep accepts code with an unpaired bracket, which then never matches."""
        code = self.text(node, "`match`").strip()
        outside_strings = _QUOTED.sub("", code)
        for opening, closing in ("()", "[]", "{}"):
            if outside_strings.count(opening) != outside_strings.count(closing):
                problem = f"in `match`, one `{opening}` or `{closing}` has no partner."
                raise self.error(node, problem, "Write a whole piece of code, such as `fetch($$$ARGS)`.")
        if not code.strip("$"):
            raise self.error(
                node, "`match` holds no code.", "Write a piece of code, such as `fetch($$$ARGS)`."
            )
        return code

    def _pattern(self, node: yaml.Node) -> str:
        # A `|` block ends in a line break, and a pattern that needs one would match no line.
        pattern = self.text(node, "`pattern`").rstrip("\n")
        if "\n" in pattern:
            hint = "A pattern is matched against one line. Join alternatives with `|`."
            raise self.error(node, "`pattern` has several lines.", hint)
        options = re2.Options()
        options.log_errors = False
        try:
            re2.compile(pattern, options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace").partition(":")[0]
            hint = "Use RE2's syntax, which has no lookaround or backreferences, in single quotes."
            raise self.error(node, f"`pattern` is not valid ({reason}).", hint) from None
        return pattern


def _built_in_rules() -> Mapping[str, Rule]:
    # Loading every rule takes time, which a file without a `rules` section is spared.
    from pullgate.analysis.catalog import RULES

    return RULES


def _hint_for_key(name: str, known: Collection[str]) -> str:
    for section, types in _SECTION_TYPES.items():
        if name in types:
            return f"It belongs under `{section}:`, indented."
    return did_you_mean(name, known) or f"The keys are {', '.join(known)}."
