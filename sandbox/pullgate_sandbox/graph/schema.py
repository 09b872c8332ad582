"""Builds the executable schema from the SDL and the resolvers, with paging for every connection."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import graphql
from graphql.pyutils import camel_to_snake

from pullgate_sandbox.errors import Json
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.world import World
from pullgate_sandbox.server.limits import Quota

# Called with the object, the Viewer, and the field's arguments in snake case.
Resolver = Callable[..., Any]
RESOLVERS: dict[tuple[str, str], Resolver] = {}
PAGING = {"first": graphql.GraphQLInt, "last": graphql.GraphQLInt}
CURSORS = {"after": graphql.GraphQLString, "before": graphql.GraphQLString}
TYPE_NAMES = {
    "Status": "StatusContext",
    "Review": "PullRequestReview",
    "ReviewComment": "PullRequestReviewComment",
    "Thread": "PullRequestReviewThread",
    "MergeGroup": "MergeQueueEntry",
}


class Problem(Exception):
    """An entry in `errors`, beside whatever data could be given."""

    def __init__(self, type: str, message: str) -> None:
        super().__init__(message)
        self.type = type


@dataclass(slots=True)
class Viewer:
    world: World
    token: Token
    quota: Quota
    permissions: set[str]

    def require(self, repository: Repository, permission: str) -> None:
        self.permissions.add(permission)
        self.token.require(repository, permission)


def resolves(*types: str, **fields: Resolver) -> None:
    """Give fields their resolvers. A field without one reads the snake-case attribute or the key."""
    RESOLVERS.update({(name, field): resolver for name in types for field, resolver in fields.items()})


def _attribute(field: str) -> Resolver:
    name = camel_to_snake(field)
    return lambda source, viewer: source.get(field) if isinstance(source, dict) else getattr(source, name)


def _page(
    items: Sequence[Any], field: str, first: int | None, last: int | None, **cursors: str | None
) -> Json:
    for name, size in (("first", first), ("last", last)):
        if size is not None and not 0 <= size <= 100:
            message = f"Requesting {size} records on `{field}` exceeds the `{name}` limit of 100 records."
            raise Problem("EXCESSIVE_PAGINATION", message)
    try:
        after, before = (int(text.removeprefix("cursor:")) if text else None for text in cursors.values())
    except ValueError:
        raise Problem("INVALID_CURSOR_ARGUMENTS", "The cursor does not appear to be valid.") from None
    window = range(len(items))[0 if after is None else after + 1 : before][:first]
    window = window if last is None else window[max(len(window) - last, 0) :]
    edges = [{"cursor": f"cursor:{index}", "node": items[index]} for index in window]
    return {
        "totalCount": len(items),
        "repositoryCount": len(items),
        "nodes": [edge["node"] for edge in edges],
        "edges": edges,
        "pageInfo": {
            "hasNextPage": window.stop < len(items),
            "hasPreviousPage": window.start > 0,
            "startCursor": edges[0]["cursor"] if edges else None,
            "endCursor": edges[-1]["cursor"] if edges else None,
        },
    }


def _plain(resolver: Resolver) -> Resolver:
    return lambda source, info, **arguments: resolver(source, info.context, **arguments)


def _paged(resolver: Resolver) -> Resolver:
    def resolve(source: Any, info: graphql.GraphQLResolveInfo, **arguments: Any) -> Json:
        first, last, after, before = (arguments.pop(name, None) for name in (*PAGING, *CURSORS))
        chosen = info.field_nodes[0].selection_set
        only_counts = chosen and all(
            isinstance(each, graphql.FieldNode) and each.name.value.endswith("Count")
            for each in chosen.selections
        )
        if (first is None) == (last is None) and not only_counts:
            message = f"You must provide a `first` or `last` value to paginate `{info.field_name}`."
            raise Problem("MISSING_PAGINATION_BOUNDARIES", message)
        items = resolver(source, info.context, **arguments)
        return _page(items, info.field_name, first, last, after=after, before=before)

    return resolve


def _type_of(value: Any, *_: object) -> str:
    name = type(value).__name__
    return str(value.type) if name == "User" else TYPE_NAMES.get(name, name)


def _connection(node: str) -> str:
    count = "repositoryCount" if node == "SearchResultItem" else "totalCount"
    return (
        f"type {node}Connection {{ nodes: [{node}] edges: [{node}Edge] pageInfo: PageInfo! {count}: Int! }}\n"
        f"type {node}Edge {{ cursor: String! node: {node} }}\n"
    )


def _bind(kind: graphql.GraphQLObjectType) -> None:
    for name, field in kind.fields.items():
        resolver = RESOLVERS.get((kind.name, name)) or _attribute(name)
        for argument_name, argument in field.args.items():
            argument.out_name = camel_to_snake(argument_name)
        if graphql.get_named_type(field.type).name.endswith("Connection"):
            field.args.update(
                {name: graphql.GraphQLArgument(each) for name, each in (PAGING | CURSORS).items()}
            )
            field.resolve = _paged(resolver)
        else:
            field.resolve = _plain(resolver)


@cache
def schema() -> graphql.GraphQLSchema:
    text = Path(__file__).with_name("schema.graphql").read_text(encoding="utf-8")
    text += "".join(map(_connection, sorted(set(re.findall(r": (\w+)Connection", text)))))
    built = graphql.build_schema(text, assume_valid=True, no_location=True)
    for name, kind in built.type_map.items():
        if isinstance(kind, graphql.GraphQLObjectType) and not name.startswith("__"):
            _bind(kind)
        elif isinstance(kind, graphql.GraphQLInterfaceType | graphql.GraphQLUnionType):
            kind.resolve_type = _type_of
        elif isinstance(kind, graphql.GraphQLEnumType) and not name.startswith("__"):
            vars(kind)["serialize"] = str.upper
    for name, serialize in {"DateTime": iso, "GitTimestamp": iso, "BigInt": str}.items():
        vars(built.type_map[name])["serialize"] = serialize
    # GitHub sends ids beyond 32 bits as Int, which graphql-core's own Int would refuse.
    wide = graphql.GraphQLScalarType("WideInt")
    vars(wide)["name"] = "Int"
    for kind in built.type_map.values():
        if isinstance(kind, graphql.GraphQLObjectType) and "databaseId" in kind.fields:
            kind.fields["databaseId"].type = wide
    return built
