"""Works out the result of a call into a library, from the dialect's tables and the usual names of methods."""

import re
from functools import lru_cache

from msgspec.structs import replace

from pullgate.analysis.flow.dialect import EVERY_RULE, HTML, PATH, SHELL, SQL, Arguments, Carrier, Dialect
from pullgate.analysis.flow.form import ANY_ITEM, KEY_OR_ITEM, KEYS
from pullgate.analysis.flow.values import (
    HOLE,
    OWN,
    Origin,
    Taint,
    Value,
    changed,
    cleared,
    collection,
    concat,
    is_map,
    join,
    member,
    with_member,
)


@lru_cache(maxsize=4096)
def method_key(name: str) -> str:
    """Return a method's name in the spelling of the tables here: `to_string` and `ToString` are one."""
    return name.rpartition(".")[2].replace("_", "").rstrip("?!").lower()


def _methods(names: str) -> frozenset[str]:
    return frozenset(names.split())


MAPS = _methods("map flatmap collect select then let andthen")
"""These give back what their callback makes of each item."""
COLLECTS = MAPS | {"filter"}
"""The result of these is known once their callback has run."""
_KEEPS_TEXT = _methods("""
    strip lstrip rstrip trim trimstart trimend chomp squish lower upper downcase upcase tolower toupper
    tolowercase touppercase lowercase uppercase lowercased uppercased capitalize title tostring tos tostr
    string asstr asref cstr toowned into clone copy dup freeze unwrap expect encode decode getbytes asbytes
    read slice substring substr normalize resolve absolute expanduser asposix removeprefix removesuffix
    trimindent trimmargin padstart padend filter sort sorted reverse values items entries iter stream
    collect tolist toarray presence topath tofile tourl touri
""")
_TAKES_ITEM = _methods("split rsplit splitlines partition first last pop shift find")
_READS_KEY = _methods("get getlist getall getordefault fetch dig require at")
_PASTES = _methods("concat joinpath plus appending appendingpathcomponent")
_REPLACES = _methods("replace replaceall replacefirst gsub sub tr replacingoccurrences")
_GIVES_NO_TEXT = _methods("""
    toi tof toint tolong todouble tointornull tofixed len length size count index indexof lastindexof
    startswith endswith includes contains exists isempty isdigit isalnum hexdigest digest isoformat strftime
    toisostring tolocalestring tolocaledatestring tolocaletimestring gettime getfullyear timestamp
""")
_APPENDS = _methods("append push pushstr add addall extend insert unshift writestring appendline <<")
_STORES = _methods("set put setdefault")
_MERGES = _methods("update merge")

# A project's own escaping function is known by its name where its code is out of sight.
_ESCAPERS = (
    (
        re.compile(
            r"(?<!un)(?:escap|saniti[sz]|encod|clean).*(?:html|xml|attr)|html.*(?<!un)(?:escap|encod)"
        ),
        {HTML},
    ),
    (re.compile(r"(?:shell|sh)(?:quote|escape)|(?<!un)(?:quote|escape)(?:shell|arg)"), {SHELL}),
    (re.compile(r"(?<!un)(?:escap|saniti[sz]|quote)|^esc$|purify"), EVERY_RULE),
)
_PRINTF_FIELD = re.compile(r"%(?:\((?P<name>\w+)\))?[-+#\d.$l]*(?P<conversion>[a-zA-Z%@])")
_BRACE_FIELD = re.compile(r"\{\{|\{(?P<name>\w*)(?P<member>\.\w+)?[^{}]*\}")
_CHARACTER_FILTER = re.compile(r"\[\^|\\[WD]")


def result_of(dialect: Dialect, name: str, arguments: Arguments) -> Value:
    """Return what a call gives back when its function's code is not at hand."""
    if known := dialect.result_by_convention(name, arguments):
        return known
    if arguments.receiver and dialect.builders.find(name):
        return arguments.receiver
    if sanitizer := dialect.sanitizers.first(name):
        return _sanitized(name, arguments, frozenset(sanitizer.rules))
    if carrier := dialect.carriers.first(name):
        carried = _carried(carrier, arguments)
        return carried if carrier.how == "same" else replace(carried, name=name)
    method = method_key(name)
    if arguments.receiver and (result := _of_method(dialect, name, arguments.receiver, arguments)):
        return result
    for pattern, rules in _ESCAPERS:
        if pattern.search(method):
            return _sanitized(name, arguments, frozenset(rules))
    receiver = arguments.receiver
    if receiver and any(taint.origin >= Origin.REPLY for taint in receiver.taints):
        return replace(changed(receiver, is_derived=True), name=name)
    return Value(HOLE, (Taint(field=method, made_by=name),), name)


def invoked(dialect: Dialect, name: str, arguments: Arguments) -> tuple[Value, Arguments] | None:
    """Return the function that a call hands to a thread or a queue, with the arguments that it will get."""
    invoker = dialect.invokers.first(name)
    if invoker is None:
        return None
    if invoker.argument == "receiver":
        function, rest = arguments.receiver, arguments.positional
    else:
        function, rest = arguments.at(invoker.argument), arguments.positional[invoker.argument + 1 :]
    return (function, Arguments(None, rest, arguments.keywords)) if function and function.name else None


def after_mutation(name: str, receiver: Value, arguments: Arguments) -> Value | None:
    """Return the receiver after a method that puts its arguments into it, or None for any other method."""
    method = method_key(name)
    added = arguments.at(-1)
    if added is None:
        return None
    if method in _APPENDS and receiver.is_collection:
        for value in words_of(arguments.positional) if method in ("extend", "addall", "push") else [added]:
            receiver = with_member(receiver, str(len(receiver.fields or ())), value)
        return receiver
    # Any object may have an `add` or a `set`, so only text that the function made is changed.
    is_made_here = receiver.text != HOLE
    if method in _APPENDS and is_made_here:
        return replace(concat([receiver, added]), name=receiver.name)
    if method == "append" and added.text != HOLE:
        return Value(added.text, (*receiver.taints, *added.taints), receiver.name)
    if method in _STORES and receiver.is_collection and len(arguments.positional) == 2:
        key = arguments.positional[0]
        return with_member(receiver, ANY_ITEM if key.taints else key.text, added)
    if method in _MERGES and receiver.is_collection:
        for key_text, value in (added.fields or {ANY_ITEM: added}).items():
            receiver = with_member(receiver, key_text, value)
        return receiver
    return None


def words_of(values: list[Value]) -> list[Value]:
    """Return the values with each list among them replaced by its items."""
    words: list[Value] = []
    for value in values:
        words += value.fields.values() if value.is_collection and value.fields is not None else [value]
    return words


def formatted(template: Value, arguments: Arguments, style: str) -> Value:
    """Fill in a format, whose style is `printf` or `braces`."""
    pattern = _PRINTF_FIELD if style == "printf" else _BRACE_FIELD
    in_order = iter(arguments.positional)
    parts: list[Value] = []
    end = 0
    for field in pattern.finditer(template.text):
        if field[0] in ("%%", "{{"):
            continue
        name = field["name"]
        if not name:
            value = next(in_order, OWN)
        elif name.isdigit():
            value = arguments.at(int(name)) or OWN
        else:
            value = arguments.option(name) or member(join(arguments.positional), name)
        if style == "printf" and field["conversion"] not in "svrq@":
            value = OWN
        elif style == "braces" and field["member"]:
            value = member(value, field["member"][1:])
        parts += [Value(template.text[end : field.start()].replace("%%", "%")), value]
        end = field.end()
    # What has no field in the known text may have one in a part that is not known.
    leftovers = list(in_order) if HOLE in template.text else []
    whole = concat([*parts, Value(template.text[end:]), *leftovers])
    return replace(whole, taints=(*template.taints, *whole.taints))


def _sanitized(name: str, arguments: Arguments, rules: frozenset[str]) -> Value:
    if rules == EVERY_RULE:
        return Value(OWN.text, name=name)
    given = arguments.at(0) or arguments.receiver or OWN
    return replace(cleared(given, rules), name=name)


def _carried(carrier: Carrier, arguments: Arguments) -> Value:
    given = arguments.positional[carrier.skips :]
    if carrier.how == "list":
        receiver = arguments.receiver
        earlier = [receiver] if receiver and receiver.is_collection else []
        return collection({str(index): word for index, word in enumerate(words_of([*earlier, *given]))})
    if carrier.how in ("keys", "pairs"):
        table = arguments.at(0) or arguments.receiver or OWN
        keys = member(table, KEYS)
        item = keys if carrier.how == "keys" else collection({"0": keys, "1": member(table, ANY_ITEM)})
        return collection({ANY_ITEM: item})
    given = given or list(arguments.keywords.values())
    if not given:
        return Value()
    if carrier.how in ("printf", "braces"):
        return formatted(given[0], Arguments(None, given[1:], arguments.keywords), carrier.how)
    if carrier.how == "substitution" and len(given) > 2:
        return _replaced(given[2], given[0], given[1])
    if carrier.how == "same":
        return given[0]
    if carrier.how in ("first", "last"):
        return changed(given[0 if carrier.how == "first" else -1], is_derived=True)
    return concat(given, "/" if carrier.how == "path" else "")


def _of_method(dialect: Dialect, name: str, receiver: Value, arguments: Arguments) -> Value | None:
    method = method_key(name)
    first = arguments.at(0)
    if method in _GIVES_NO_TEXT or (receiver is OWN and first is None):
        return OWN
    if method == "map" and first:
        return result_of(dialect, first.name, Arguments(None, [member(receiver, ANY_ITEM)], {}))
    if method in ("format", "formatted") and receiver.text != HOLE:
        return formatted(receiver, arguments, "braces" if "{" in receiver.text else "printf")
    if method in _REPLACES and len(given := [*arguments.positional, *arguments.keywords.values()]) > 1:
        return _replaced(receiver, given[0], given[1])
    if method == "join":
        # The list is the receiver in most languages, and the argument in Python.
        lists = [_items(receiver, ANY_ITEM), *(_items(each, KEY_OR_ITEM) for each in arguments.positional)]
        return replace(concat(lists), name=receiver.name)
    if method in _PASTES or (method == "resolve" and first):
        return replace(concat([receiver, *arguments.positional]), name=receiver.name)
    if method in _KEEPS_TEXT:
        return receiver
    if method in ("split", "rsplit") and arguments.text(0) in ("/", "."):
        # Without a slash or without a dot, one piece can't lead out of a folder.
        piece = cleared(receiver, frozenset({PATH}))
        return replace(receiver, fields={ANY_ITEM: piece, "1": piece})
    if method in _TAKES_ITEM:
        return receiver if "split" in method else member(receiver, ANY_ITEM)
    return _read_by_method(dialect, name, receiver, arguments)


def _read_by_method(dialect: Dialect, name: str, receiver: Value, arguments: Arguments) -> Value | None:
    """Return the member that a method such as `get` or a getter reads, or None for any other method."""
    method, first = method_key(name), arguments.at(0)
    is_input = any(taint.origin >= Origin.REPLY for taint in receiver.taints)
    if method in _READS_KEY and first:
        if "type" in arguments.keywords and arguments.keywords["type"].name in ("int", "float"):
            return OWN
        if not first.taints:
            return join([member(receiver, first.text), *arguments.positional[1:2]])
        if is_input or receiver.is_collection or not receiver.taints:
            return member(receiver, ANY_ITEM)
    elif first is None and dialect.reads_fields_by_calls:
        return member(receiver, name.rpartition(".")[2])
    elif first is None and method.startswith("get") and method != "get":
        return replace(member(receiver, method.removeprefix("get")), name=name)
    return None


def _items(value: Value, name: str) -> Value:
    """Return what is pasted when a list or a map is joined, so that a check of each item counts."""
    is_opaque = value.fields is None and value.text == HOLE
    gives_keys = name == KEY_OR_ITEM and is_map(value)
    return member(value, name) if is_opaque or gives_keys else value


def _replaced(text: Value, old: Value, new: Value) -> Value:
    """Return a text after a replacement, which either fills in a marker or takes harmful characters out."""
    if new.taints and old.text and old.text in text.text and not old.taints:
        before, _, after = text.text.partition(old.text)
        filled = concat([Value(before), new, Value(after)])
        return replace(filled, taints=(*text.taints, *filled.taints))
    if _CHARACTER_FILTER.search(old.text):
        return cleared(text, EVERY_RULE)
    rules = set()
    if "<" in old.text:
        rules.add(HTML)
    if "'" in old.text:
        rules |= {SQL, SHELL}
    if '"' in old.text and "$" in old.text:
        rules.add(SHELL)
    if old.text in ("/", "\\/", ".", "..") or re.search(r"\[[^]]*/", old.text):
        rules.add(PATH)
    result = cleared(text, frozenset(rules))
    return join([result, new]) if any(taint.origin >= Origin.REPLY for taint in new.taints) else result
