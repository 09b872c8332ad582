"""Runs a GraphQL document, and reports errors as GitHub does."""

from functools import lru_cache

import graphql

from pullgate_sandbox.errors import Json, Refusal
from pullgate_sandbox.graph import mutations, objects, pulls, repositories  # noqa: F401  (declare resolvers)
from pullgate_sandbox.graph.schema import Problem, Viewer, schema
from pullgate_sandbox.server.routing import Call

ERROR_TYPES = {401: "FORBIDDEN", 403: "FORBIDDEN", 404: "NOT_FOUND"}
# Aliases by the hundred make this rule quadratic, and it finds little in generated documents.
RULES = [rule for rule in graphql.specified_rules if rule is not graphql.OverlappingFieldsCanBeMergedRule]


@lru_cache(256)
def _parse(text: str) -> graphql.DocumentNode | graphql.GraphQLError:
    try:
        return graphql.parse(text, no_location=True)
    except graphql.GraphQLError as error:
        return error


@lru_cache(256)
def _faults_in(text: str) -> list[graphql.GraphQLError]:
    document = _parse(text)
    return (
        [document]
        if isinstance(document, graphql.GraphQLError)
        else graphql.validate(schema(), document, RULES)
    )


def is_mutation(text: str) -> bool:
    document = _parse(text)
    return isinstance(document, graphql.DocumentNode) and any(
        getattr(definition, "operation", None) is graphql.OperationType.MUTATION
        for definition in document.definitions
    )


def _shape(error: graphql.GraphQLError) -> Json:
    match error.original_error:
        case Problem() as problem:
            return {"type": problem.type, "path": error.path, "message": error.message}
        case Refusal() as refusal:
            kind = ERROR_TYPES.get(refusal.status, "UNPROCESSABLE")
            message = refusal.errors[0]["message"] if refusal.errors else refusal.message
            return {"type": kind, "path": error.path, "message": message}
        case Exception() as crash if error.path:
            raise crash
    return {"message": error.message}


def run(call: Call, text: str) -> Json:
    if call.token.user is None:
        raise Refusal(401, "This endpoint requires you to be authenticated.")
    document = _parse(text)
    if (faults := _faults_in(text)) or isinstance(document, graphql.GraphQLError):
        return {"errors": [{"message": fault.message} for fault in faults]}
    result = graphql.execute_sync(
        schema(),
        document,
        context_value=Viewer(call.world, call.token, call.quota("graphql"), call.permissions),
        variable_values=call.optional("variables", Json | None),
        operation_name=call.optional("operationName", str | None),
    )
    errors = [_shape(error) for error in result.errors or ()]
    if any("PAGINATION" in error.get("type", "") for error in errors):
        return {"errors": errors}
    return {"data": result.data, "errors": errors} if errors else {"data": result.data}
