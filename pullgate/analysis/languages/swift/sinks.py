"""Lists the sources, sinks and sanitizers of Foundation, WebKit and Vapor."""

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Carrier, Named, Sanitizer, Setting, Sink, Source, Table
from pullgate.analysis.flow.values import Origin


def _type_by_convention(setting: Setting, position: int) -> str:
    """Recognize the closure of a Vapor route, which reads the request that it is given."""
    function = setting.function
    is_route = setting.given_to.rpartition(".")[2] in ("get", "post", "put", "patch", "delete")
    name = function.signature.parameters[position].name
    reads_request = function.members_used(name) & {"query", "parameters", "content"}
    return "Request" if is_route and reads_request else ""


DIALECT = flow.Dialect(
    request_cue=r"Vapor|\bRequest\b",
    enforces_types=True,
    has_implicit_self=True,
    type_by_convention=_type_by_convention,
    sources=Table(
        Source("Request.{query,parameters,content}"),
        Source("CommandLine.arguments readLine", Origin.USER),
    ),
    sinks=Table(
        Sink(flow.EVAL, "template", "*.{evaluateJavaScript,evaluateScript}"),
        Sink(flow.SHELL, "code", "system popen"),
        Sink(flow.HTML, "marked", "*.loadHTMLString"),
        Sink(flow.DESERIALIZATION, "code", "NSKeyedUnarchiver.unarchiveObject"),
        Sink(
            flow.PATH,
            "request",
            "*.fileio.{streamFile,asyncStreamFile,collectFile} FileManager.default.{contents,removeItem}",
        ),
        Sink(flow.FORGERY, "address", "Request.client.{get,post} URLSession.shared.{data,dataTask}"),
        Sink(flow.REDIRECT, "address", "Request.redirect"),
    ),
    assigned_sinks=Table(Sink(flow.SHELL, "code", "Process.arguments", "words")),
    sanitizers=Table(Sanitizer(flow.EVERY_RULE, "Int Double UUID *.addingPercentEncoding")),
    carriers=Table(Carrier("first", "String URL URI URLRequest")),
    exits=Table(Named("fatalError exit")),
)
