"""Describes what the engine knows about a value: its fixed text, and what was pasted into it from where."""

from collections.abc import Iterable
from enum import IntEnum

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.finding import Related
from pullgate.analysis.flow.form import ANY_ITEM, KEY_OR_ITEM, KEYS

HOLE = "\0"
"""Stands in a value's text for a part that is not fixed."""
UNNAMED = "?"
"""Starts the resolved name of something whose type is not known, as in `?.execute`."""
_MAX_TEXT = 600
MAX_TAINTS = 24
_MAX_STEPS = 12
_MAX_FIELDS = 64
_MAX_DEPTH = 6
_MAX_NAME = 200
_QUERY_OF_ADDRESS = ("searchParams", "query")


class Origin(IntEnum):
    """Says who chooses a value. The higher, the more likely it is an attacker."""

    UNKNOWN = 0
    CALLER = 1
    """A parameter, which may be given anything."""
    REPLY = 2
    """What another server sent."""
    USER = 3
    """The command line, standard input, or a field of the page's own form."""
    REQUEST = 4
    """A request, a socket, or the page's address."""


class Taint(Struct, frozen=True):
    """Describes one part of a value that the program does not fix itself."""

    origin: Origin = Origin.UNKNOWN
    key: tuple[str, ...] = ()
    """The source or parameter, and then the members that lead from there to this part."""
    field: str = ""
    """The last member that it was read from, if any."""
    is_derived: bool = False
    """A function made it from what `key` names, so its own members are not members of that."""
    is_likely_own: bool = False
    """It is a parameter that callers seldom fill with text, such as a number or an object's setting."""
    function: str = ""
    """For a parameter, identifies its function."""
    position: int = 0
    made_by: str = ""
    """For the result of a function whose code is not at hand, the resolved name of that function."""
    cleared: frozenset[str] = frozenset()
    """The rules for which it has been escaped or checked."""
    before: str = ""
    after: str = ""
    """The text that stands before and after it in the value."""
    steps: tuple[Related, ...] = ()


class Value(Struct, frozen=True):
    """Stands for all the values that an expression may have."""

    text: str = ""
    taints: tuple[Taint, ...] = ()
    name: str = ""
    """What it is, with imports and aliases resolved, such as `os.system`. An instance has its class's."""
    fields: "dict[str, Value] | None" = None
    """The members that are known. A list's keys are its positions."""
    is_collection: bool = False
    definition: str = ""
    """Identifies the function or class of this file that it is, or is an instance of."""


OWN = Value("0")
"""A constant, a number or anything else that can carry no attack."""


def unknown(name: str = UNNAMED, field: str = "") -> Value:
    """Return a value of which nothing is known but its name."""
    return Value(HOLE, (Taint(field=field),), name)


def is_item(member: str) -> bool:
    """Tell whether a member's name stands for an item or a key, and not for a field."""
    return member in (ANY_ITEM, KEYS, KEY_OR_ITEM) or member.isdigit()


def qualified(holder: str, member: str) -> str:
    """Return the resolved name of a member. An item goes by its collection's name."""
    if is_item(member):
        return holder
    is_usable = 0 < len(holder) < _MAX_NAME
    return f"{holder if is_usable else UNNAMED}.{member}"


def shown(name: str) -> str:
    """Return a resolved name as a trace shows it."""
    return name.removeprefix(f"{UNNAMED}.").replace("<", "").replace(">", "").replace("`", "backticks")


def concat(parts: Iterable[Value], separator: str = "") -> Value:
    """Paste values together, and note for each taint the text that then surrounds it."""
    parts = list(parts)
    texts = [part.text for part in parts]
    text = separator.join(texts)
    taints = []
    offset = 0
    for part in parts:
        end = offset + len(part.text)
        if part.taints:
            before, after = _clipped(text[:offset]), text[end : end + _MAX_TEXT]
            taints += [surrounded(taint, before, after) for taint in part.taints]
        offset = end + len(separator)
    return Value(_clipped(text), _strongest(taints))


def surrounded(taint: Taint, before: str, after: str) -> Taint:
    """Return the taint with more text around it."""
    if not before and not after:
        return taint
    return replace(taint, before=_clipped(before + taint.before), after=(taint.after + after)[:_MAX_TEXT])


def collection(fields: dict[str, Value]) -> Value:
    """Return a list, map or record with these members."""
    whole = concat(fields.values(), " ")
    return Value(whole.text, whole.taints, fields=fields, is_collection=True)


def join(values: Iterable[Value], depth: int = 0) -> Value:
    """Return a value that stands for any of these, as after a branch."""
    values = list({id(value): value for value in values}.values())
    if len(values) < 2:
        return values[0] if values else OWN
    holders = [value.fields for value in values if value.fields is not None]
    fields = None
    if holders and depth < 2:
        keys = list({key: None for holder in holders for key in holder})[:_MAX_FIELDS]
        fields = {key: join([member(value, key) for value in values], depth + 1) for key in keys}
    names = [value.name for value in values if value.name]
    return Value(
        max((value.text for value in values), key=len),
        _strongest([taint for value in values for taint in value.taints]),
        min(names, key=lambda name: name.startswith(UNNAMED), default=""),
        fields,
        all(value.is_collection for value in values),
        next((value.definition for value in values if value.definition), ""),
    )


def is_map(value: Value) -> bool:
    """Tell whether a value is known to have keys, unlike a list."""
    names = value.fields or {}
    return KEYS in names or (value.is_collection and not all(map(is_item, names)))


def member(holder: Value, name: str) -> Value:
    """Return a field, an item or a key of a value."""
    if name == KEY_OR_ITEM and holder.fields is not None:
        name = KEYS if is_map(holder) else ANY_ITEM
    if holder.fields is not None and name in holder.fields:
        return holder.fields[name]
    resolved = qualified(holder.name, name)
    if holder.is_collection and holder.fields is not None:
        if name == ANY_ITEM:
            return join(value for key, value in holder.fields.items() if key != KEYS)
        if name == KEYS:
            # Its own keys are fixed, but another map may have been spread into it.
            return member(holder.fields.get(ANY_ITEM, OWN), KEYS)
        return holder.fields.get(ANY_ITEM, Value(OWN.text, name=resolved))
    if not holder.taints:
        return Value(holder.text if name in (ANY_ITEM, KEY_OR_ITEM) else OWN.text, name=resolved)
    return Value(HOLE, tuple(_part_of(taint, name) for taint in holder.taints), resolved)


def with_member(holder: Value, name: str, value: Value) -> Value:
    """Return the holder after an assignment to one of its members."""
    fields = dict(holder.fields or {})
    if name not in fields and len(fields) >= _MAX_FIELDS:
        name = ANY_ITEM
    is_one_of_many = name in (ANY_ITEM, KEYS) and name in fields
    fields[name] = join([fields[name], value]) if is_one_of_many else value
    if holder.is_collection:
        return replace(collection(fields), name=holder.name)
    return replace(holder, fields=fields)


def changed(value: Value, **changes: object) -> Value:
    """Return a value that is made from this one, with the same changes to each of its taints."""
    return Value(value.text, tuple(replace(taint, **changes) for taint in value.taints), value.name)


def cleared(value: Value, rules: frozenset[str]) -> Value:
    """Return the value after it is made harmless for these rules."""
    taints = tuple(replace(taint, cleared=taint.cleared | rules) for taint in value.taints)
    return Value(value.text, taints, value.name)


def with_step(value: Value, step: Related) -> Value:
    """Add a step to the trace of each taint that has one."""
    if not any(taint.steps for taint in value.taints):
        return value
    return replace(value, taints=tuple(stepped(taint, step) for taint in value.taints))


def stepped(taint: Taint, *steps: Related) -> Taint:
    """Add steps to a taint's trace. A long trace keeps its start and its end."""
    if not taint.steps:
        return taint
    trace = (*taint.steps, *steps)
    if len(trace) > _MAX_STEPS:
        trace = (trace[0], *trace[1 - _MAX_STEPS :])
    return replace(taint, steps=trace)


def _part_of(taint: Taint, name: str) -> Taint:
    key = taint.key
    if key and not taint.is_derived and len(key) < _MAX_DEPTH:
        key = (*key, name)
    # An address that is harmless as a whole may hold another one in its query.
    is_query = name in _QUERY_OF_ADDRESS and taint.is_derived and "".join(key).lower().endswith("url")
    still_cleared = frozenset() if is_query else taint.cleared
    return replace(taint, key=key, field=taint.field if is_item(name) else name, cleared=still_cleared)


def _clipped(text: str) -> str:
    """Drop the middle of a long text. Its start tells what it is, and its end where the next value goes."""
    if len(text) <= _MAX_TEXT:
        return text
    return text[: _MAX_TEXT // 2] + text[-_MAX_TEXT // 2 :]


def _strongest(taints: list[Taint]) -> tuple[Taint, ...]:
    """Drop repeats, and beyond a limit the taints that matter least."""
    if len(taints) < 2:
        return tuple(taints)
    distinct: dict[object, Taint] = {}
    for taint in taints:
        distinct.setdefault((taint.key, taint.field, taint.cleared, taint.before[-12:]), taint)
    kept = list(distinct.values())
    if len(kept) > MAX_TAINTS:
        kept.sort(key=lambda taint: (-taint.origin, len(taint.cleared)))
    return tuple(kept[:MAX_TAINTS])
