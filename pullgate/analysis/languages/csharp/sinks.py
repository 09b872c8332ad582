"""Lists the sources, sinks and sanitizers of .NET and ASP.NET."""

import re

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Arguments, Carrier, Named, Sanitizer, Setting, Sink, Source, Table
from pullgate.analysis.flow.values import Origin

_NO_MODEL = re.compile(r"I[A-Z]|CancellationToken|\w*Context\b")
_SHELL = re.compile(r"(?:.*/)?(?:(?:ba)?sh|cmd|powershell|pwsh)(?:\.exe)?")


def _type_by_convention(setting: Setting, position: int) -> str:
    """Recognize the parameters of a controller's actions and of a minimal API's handlers."""
    function = setting.function
    parameter = function.signature.parameters[position]
    if {"FromQuery", "FromBody", "FromForm", "FromHeader", "FromRoute"} & set(parameter.annotations):
        return flow.INPUT
    is_in_controller = (
        any(base.startswith("Controller") for base in setting.bases) and not function.signature.is_private
    )
    is_mapped = re.search(r"\.Map(?:Get|Post|Put|Patch|Delete)$", setting.given_to)
    is_action = (
        is_in_controller
        or is_mapped
        or any(each.name.startswith("Http") for each in function.signature.decorators)
    )
    if parameter.type.rstrip("?") == "string":
        return flow.INPUT if is_action else ""
    # A minimal API's other parameters may be services. Unlike a model, an enum is used only as a whole.
    is_model = is_in_controller and not parameter.annotations and not _NO_MODEL.match(parameter.type)
    return flow.INPUT if is_model and function.members_used(parameter.name) - {"ToString", "Value"} else ""


def _starts_shell(arguments: Arguments) -> bool:
    program = arguments.at(0, "FileName")
    return program is not None and _SHELL.fullmatch(program.text) is not None


DIALECT = flow.Dialect(
    request_cue=r"Request|Controller|\[(?:Http|From)|\.Map(?:Get|Post|Put|Patch|Delete)",
    linking="class files",
    enforces_types=True,
    has_implicit_self=True,
    type_by_convention=_type_by_convention,
    sources=Table(
        *flow.FRAMEWORK_SOURCES,
        Source(
            "*.{Request,HttpRequest}.{Query,QueryString,Form,Headers,Cookies,Params,Body} IFormFile.FileName"
        ),
        Source("Console.ReadLine", Origin.USER),
    ),
    sinks=Table(
        Sink(flow.EVAL, "code", "CSharpScript.{EvaluateAsync,RunAsync}"),
        Sink(flow.SHELL, "code", "*.Process.Start ProcessStartInfo", 1, "Arguments", when=_starts_shell),
        Sink(
            flow.SQL,
            "request",
            "{Sql,Sqlite,Npgsql,MySql}Command *.{FromSqlRaw,ExecuteSqlRaw,ExecuteSqlRawAsync}",
        ),
        Sink(flow.HTML, "marked", "Html.Raw HtmlString MarkupString"),
        Sink(flow.HTML, "output", "Content Results.Content *.Response.{Write,WriteAsync}"),
        Sink(
            flow.DESERIALIZATION,
            "always",
            "{BinaryFormatter,NetDataContractSerializer,LosFormatter}.Deserialize",
        ),
        Sink(
            flow.PATH,
            "request",
            "*.File.{ReadAllText,ReadAllBytes,ReadAllLines,WriteAllText,WriteAllBytes}{,Async}"
            " *.File.{Open,OpenRead,OpenWrite,Create,Delete} FileStream PhysicalFile"
            " *.Directory.{Delete,CreateDirectory,GetFiles,EnumerateFiles}",
        ),
        Sink(flow.PATH, "request", "StreamReader StreamWriter Results.File", when=flow.is_given_text),
        Sink(
            flow.FORGERY,
            "address",
            "*.{GetStringAsync,GetByteArrayAsync} WebRequest.Create"
            " *.{HttpClient,CreateClient}.{GetAsync,PostAsync,GetStreamAsync,PostAsJsonAsync}",
        ),
        Sink(flow.FORGERY, "address", "HttpRequestMessage", 1),
        Sink(flow.REDIRECT, "address", "Redirect RedirectPermanent Results.Redirect *.Response.Redirect"),
    ),
    sanitizers=Table(
        Sanitizer([flow.HTML], "*.HtmlEncode"),
        Sanitizer([flow.PATH], "*.Path.GetFileName"),
        Sanitizer(
            flow.EVERY_RULE, "{int,long,Guid}.Parse Convert.ToInt32 Uri.EscapeDataString *.UrlEncode nameof"
        ),
    ),
    carriers=Table(
        Carrier("first", "Uri StringBuilder *.Path.GetFullPath *.UrlDecode"),
        Carrier("path", "*.Path.{Combine,Join}"),
        Carrier("all", "{string,String}.Concat"),
        Carrier("last", "{string,String}.Join"),
        Carrier("braces", "{string,String}.Format"),
    ),
    validators=Table(Named("{int,long,Guid}.Parse")),
)
