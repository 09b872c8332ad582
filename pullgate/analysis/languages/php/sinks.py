"""Lists the sources, sinks and sanitizers of PHP, Laravel, Symfony and WordPress."""

import re

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Arguments, Carrier, Named, Sanitizer, Setting, Sink, Source, Table
from pullgate.analysis.flow.values import Value

_REQUEST = "{Request,request,ServerRequestInterface}"
# These rules of Laravel's validator leave no free text.
_STRICT_RULE = re.compile(r"\b(?:in:|regex:|(?:integer|numeric|boolean|date|uuid|ip|alpha\w*|digits\w*)\b)")


def _type_by_convention(setting: Setting, position: int) -> str:
    """Recognize Laravel's form requests, which a controller's actions are given."""
    is_action = any(base.endswith("Controller") for base in setting.bases)
    return "Request" if is_action and setting.signature.parameters[position].type.endswith("Request") else ""


def _fields_checked_by(name: str, arguments: Arguments) -> list[str]:
    rules = arguments.at(0)
    if name.lower() != "request.validate" or rules is None or rules.fields is None:
        return []
    return [key for key, rule in rules.fields.items() if _STRICT_RULE.search(rule.text)]


def _result_by_convention(name: str, arguments: Arguments) -> Value | None:
    """Spell a rule object of Laravel's validator as the string that means the same."""
    return Value("in:") if name in ("Rule.in", "Rule.enum") else None


def _sets_address(arguments: Arguments) -> bool:
    return any(option.name == "CURLOPT_URL" for option in arguments.positional[1:2])


def _may_build_objects(arguments: Arguments) -> bool:
    return arguments.option("allowed_classes") is None


DIALECT = flow.Dialect(
    request_cue=r"\$_(?:GET|POST|REQUEST|COOKIE|FILES|SERVER)|[rR]equest",
    linking="class files",
    enforces_types=True,
    type_by_convention=_type_by_convention,
    result_by_convention=_result_by_convention,
    fields_checked_by=_fields_checked_by,
    implied_sources={"Request": "Request.input"},
    sources=Table(
        Source("$_GET $_POST $_REQUEST $_COOKIE $_SERVER.{QUERY_STRING,HTTP_REFERER,HTTP_USER_AGENT}"),
        Source("$_SERVER.{REQUEST_URI,PHP_SELF}", harmless_for=flow.OWN_ADDRESS),
        Source(
            f"{_REQUEST}.{{input,query,get,post,all,request,cookie,header,getContent,getQueryParams,getParsedBody}}"
        ),
        Source(f"{_REQUEST}.{{validate,validated,only,string,json}}"),
        Source("*.{getClientOriginalName,getClientOriginalExtension}", harmless_for=frozenset({flow.PATH})),
    ),
    safe_members=Table(
        Sanitizer(flow.EVERY_RULE, "Request.{attributes,user,session,server,route,method,files}"),
    ),
    builders=Table(
        Named("Http.{timeout,retry,accept,acceptJson,asJson,asForm,withToken,withHeaders,withOptions}")
    ),
    sinks=Table(
        Sink(flow.EVAL, "code", "eval"),
        Sink(flow.SHELL, "code", "` system exec shell_exec passthru popen Process.fromShellCommandline"),
        Sink(flow.SHELL, "line", "proc_open Process.{run,start}"),
        Sink(flow.SQL, "sql", "*.{whereRaw,orWhereRaw,havingRaw,orderByRaw,selectRaw} DB.raw"),
        Sink(flow.SQL, "request", "mysql_query {PDO,mysqli}.{query,exec,prepare}"),
        Sink(flow.SQL, "request", "DB.{select,insert,update,delete,statement,unprepared}"),
        Sink(flow.SQL, "request", "mysqli_query pg_query", -1),
        Sink(flow.HTML, "request", "echo print"),
        Sink(flow.HTML, "output", "response Response"),
        Sink(flow.DESERIALIZATION, "code", "unserialize", when=_may_build_objects),
        Sink(
            flow.PATH,
            "request",
            "include require file_get_contents file_put_contents fopen readfile file unlink"
            " response.{download,file} File.{get,delete}",
        ),
        Sink(flow.FORGERY, "address", "curl_init Http.{get,post,put,patch,delete,head}"),
        Sink(flow.FORGERY, "address", "curl_setopt", 2, when=_sets_address),
        Sink(flow.REDIRECT, "view", "header"),
        Sink(flow.REDIRECT, "address", "redirect redirect.{to,away} RedirectResponse wp_redirect"),
    ),
    sanitizers=Table(
        Sanitizer([flow.HTML], "htmlspecialchars htmlentities strip_tags json_encode e esc_html esc_attr"),
        Sanitizer([flow.SHELL], "escapeshellarg escapeshellcmd"),
        Sanitizer([flow.SQL], "*.{real_escape_string,quote} addslashes esc_sql"),
        Sanitizer([flow.PATH], "basename"),
        Sanitizer(
            flow.EVERY_RULE, "intval floatval absint count strlen md5 sha1 urlencode rawurlencode serialize"
        ),
    ),
    carriers=Table(
        Carrier(
            "first",
            "trim ltrim rtrim strtolower strtoupper substr urldecode rawurldecode base64_decode stripslashes"
            " realpath parse_url strval nl2br",
        ),
        Carrier("path", "{storage,public,base,resource}_path"),
        Carrier("same", "json_decode"),
        Carrier("last", "implode explode"),
        Carrier("substitution", "str_replace preg_replace"),
        Carrier("printf", "sprintf"),
    ),
    exits=Table(Named("exit die abort")),
)
