"""Lists the sources, sinks and sanitizers of Node.js, the browser and the usual web frameworks."""

import re

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow import form
from pullgate.analysis.flow.dialect import Arguments, Carrier, Named, Sanitizer, Setting, Sink, Source, Table
from pullgate.analysis.flow.values import Origin, Value, unknown
from pullgate.analysis.languages.javascript import schemas, validation_chains

SERVER_ACTION = "use server"
PROCEDURE_INPUT = "<procedure>"
# Without a declaration, `req` and `res` are what a fragment or a template is given.
_REQUEST = "{req,<request>,<context>,<context>.request,<context>.req,<event>.request}"
_RESPONSE = "{res,<response>}{,.status,.code,.type,.set,.header}"
_WINDOW = "{,window.,globalThis.,global.,self.}"
_LOCATION = "{,window.,document.}location"
_FILES = "{fs,fs.promises,fs/promises,fs-extra,graceful-fs}"
_JQUERY = "{$,jQuery,jquery}{,.find,.closest,.parent,.children,.empty}"
_ELEMENT = "document.{getElementById,querySelector}"
_VERBS = "get,post,put,patch,delete,head"
_REGISTERS = frozenset({"all", "use", *_VERBS.split(",")})
_RESPONSE_MEMBERS = frozenset(
    {
        "send",
        "sendFile",
        "sendStatus",
        "download",
        "redirect",
        "render",
        "json",
        "status",
        "writeHead",
        "setHeader",
    }
)
_REQUEST_MEMBERS = frozenset({"query", "params", "body", "headers", "cookies", "url", "file", "files"})
_CONTEXT_MEMBERS = frozenset({"req", "request", "body", "redirect", "html"})
_DECORATORS = frozenset({"Query", "Param", "Body", "Headers", "UploadedFile"})
_BROWSER_ONLY = frozenset({flow.PATH, flow.FORGERY})


def _with_shell(arguments: Arguments) -> bool:
    shell = arguments.option("shell")
    return shell is not None and shell.text != "false"


def _is_given_sql(arguments: Arguments) -> bool:
    verbs = r"(?i)\s*(?:select|drop|create|alter|truncate|call|exec|replace|show|pragma)\s"
    return re.match(verbs, arguments.text(0)) is not None


def _result_by_convention(name: str, arguments: Arguments) -> Value | None:
    # These elements hold text, in which a tag means nothing.
    if name.endswith("document.createElement") and arguments.text(0) in ("style", "script", "textarea"):
        return unknown("<text>")
    return schemas.result_of(name, arguments) or validation_chains.result_of(name, arguments)


def _type_by_convention(setting: Setting, position: int) -> str:
    """Recognize the parameters of handlers by their types, their registration, or what is done with them."""
    parameter = setting.signature.parameters[position]
    if _DECORATORS & set(parameter.annotations):
        return flow.NUMBER if "Pipe" in parameter.annotations else flow.INPUT
    if any(decorator.name == SERVER_ACTION for decorator in setting.signature.decorators):
        return flow.INPUT
    if position == 0 and _takes_page_event(setting):
        return "<event>"
    if "Res" in parameter.annotations:
        return "<response>"
    if "Req" in parameter.annotations or re.match(
        r"(?:express\.|Next|NextApi|Fastify)Request\b", parameter.type
    ):
        return "<request>"
    if position == 0 and (event := _event_type(setting)):
        return event
    return _handler_types(setting)[position] if position < 2 else ""


def _takes_page_event(setting: Setting) -> bool:
    """Tell whether a function is a page, a loader or a form's action of Next.js, Remix or SvelteKit."""
    pattern = setting.signature.parameters[0].target
    if not isinstance(pattern, form.Collection):
        return False
    keys = {entry.key for entry in pattern.entries}
    if "request" in keys and "formData" in setting.function.members_used("request"):
        return True
    is_loader = setting.function.name in ("load", "loader", "action")
    return not setting.signature.is_private and (is_loader or "searchParams" in keys)


def _event_type(setting: Setting) -> str:
    if setting.given_to.endswith("addEventListener") and setting.given_with == "message":
        return (
            "<message>" if setting.given_to in ("window.addEventListener", "addEventListener") else flow.REPLY
        )
    if setting.given_to == "<request>.on" and setting.given_with == "data":
        return flow.INPUT
    if re.fullmatch(r"(?:\$|jQuery)\.(?:get|post|getJSON)|(?:<socket>|socket|ws)\.on", setting.given_to):
        return flow.REPLY
    if setting.given_to.endswith(".on") and setting.given_with == "connection":
        return "<socket>"
    return ""


def _handler_types(setting: Setting) -> tuple[str, str]:
    """Return the types of a function's first two parameters, if it handles requests."""
    function = setting.function
    parameters = setting.signature.parameters
    if _is_route(setting):
        # Koa and Hono hand over one context.
        is_context = not _members_used(setting, 1) and _members_used(setting, 0) & _CONTEXT_MEMBERS
        return ("<context>", "") if is_context else ("<request>", "<response>")
    if len(parameters) > 1:
        if re.match(r"(?:\w+\.)?\w*Response\b|FastifyReply", parameters[1].type):
            return "<request>", "<response>"
        answers = _members_used(setting, 1) & _RESPONSE_MEMBERS
        if answers and (_members_used(setting, 0) & _REQUEST_MEMBERS or not parameters[0].name):
            return "<request>", "<response>"
    # Next.js and SvelteKit call the function that is named after the method.
    if function.name.isupper() and function.name.lower() in _REGISTERS:
        return "<request>", "<request>"
    return "", ""


def _is_route(setting: Setting) -> bool:
    """Tell whether a callback is registered with a server or a router."""
    method = setting.given_to.rpartition(".")[2]
    has_path = method in _REGISTERS and "." in setting.given_to and setting.given_with.startswith(("/", "*"))
    is_client = setting.given_to.startswith(("$.", "jQuery.", "http.", "https.", "request."))
    is_chained = method in _REGISTERS and ".route." in setting.given_to
    return (has_path and not is_client) or is_chained or method == "createServer"


def _members_used(setting: Setting, position: int) -> set[str]:
    parameters = setting.signature.parameters
    return setting.function.members_used(parameters[position].name) if position < len(parameters) else set()


_SERVES = (
    r"\breq\b|Request\b|Reply\b|createServer|\.route\(\{"
    r"|@(?:Query|Param|Body|Headers|UploadedFile|Req)\("
    r"|\.(?:get|post|put|patch|delete|all|use)\(\s*[\"'`][/*]"
    r"|(?:function|const) (?:GET|POST|PUT|PATCH|DELETE)\b"
    r"|[\"']use server|next/headers|\.formData\(|\b(?:getQuery|readBody)\(|[pP]rocedure\s*\.input\("
    r"|\blocation\b|[sS]earchParams|\buseRoute\b|\$route\b"
    r"|Listener\(\s*[\"']message|\.referrer\b|\bdocument\.(?:URL|cookie)\b"
)

DIALECT = flow.Dialect(
    request_cue=rf"{_SERVES}|\.(?:query|params|body|headers|cookies|url|files?)\b",
    server_cue=rf"{_SERVES}|Response\b|\.(?:{'|'.join(sorted(_RESPONSE_MEMBERS))})\(",
    open_file_cues=(r"""(?m)^["']use server""", r"\basync\b"),
    linking="imports",
    tells_keys_apart=True,
    type_by_convention=_type_by_convention,
    result_by_convention=_result_by_convention,
    fields_checked_before=validation_chains.checked_fields,
    sources=Table(
        *flow.FRAMEWORK_SOURCES,
        Source(f"{_REQUEST}.{{query,params,param,body,headers,header,get,cookies,json,text,formData}}"),
        Source(f"{_REQUEST}.{{file.originalname,files,nextUrl.searchParams,url.searchParams}}"),
        Source(f"<event>.{{searchParams,url.searchParams}} {{,h3.}}{{getQuery,readBody}} {PROCEDURE_INPUT}"),
        Source("next/headers.{cookies,headers}", harmless_for=flow.OWN_ADDRESS),
        Source(f"{_REQUEST}.{{url,originalUrl,path}}", harmless_for=flow.OWN_ADDRESS),
        Source(
            f"{_LOCATION}.{{hash,search}} document.referrer <message>.data *.useSearchParams"
            " *.{useRoute,$route}.{query,hash}",
            harmless_for=_BROWSER_ONLY,
        ),
        Source(f"{_LOCATION}.{{href,pathname}} document.{{URL,cookie}}", harmless_for=flow.ADDRESS_RULES),
        Source(f"{_ELEMENT}.value *.target.value {_JQUERY}.val prompt process.{{argv,stdin}}", Origin.USER),
        Source("fetch axios axios.{get,post} *.responseText", Origin.REPLY),
    ),
    sinks=Table(
        Sink(flow.EVAL, "code", f"{_WINDOW}eval vm.{{runInNewContext,runInThisContext,runInContext,Script}}"),
        Sink(flow.EVAL, "code", f"{_WINDOW}Function", -1),
        Sink(flow.EVAL, "code", f"{_WINDOW}{{setTimeout,setInterval}}", when=flow.is_given_text),
        Sink(
            flow.SHELL,
            "code",
            "child_process.{exec,execSync} shelljs.exec execa.{execaCommand,execaCommandSync}",
        ),
        Sink(
            flow.SHELL,
            "code",
            "child_process.{spawn,spawnSync,execFile,execFileSync}",
            "all",
            when=_with_shell,
            needs=r"\bshell\b",
        ),
        Sink(flow.SHELL, "code", "child_process.{spawn,spawnSync,execFile,execFileSync}", "words"),
        flow.program_sink(
            "child_process.{spawn,spawnSync,execFile,execFileSync}", when=lambda given: not _with_shell(given)
        ),
        Sink(
            flow.SQL,
            "sql",
            "*.{where,andWhere,orWhere,whereRaw,havingRaw,orderByRaw}",
            when=flow.is_given_text,
        ),
        Sink(
            flow.SQL,
            "request",
            "*.{$queryRawUnsafe,$executeRawUnsafe}"
            " *.{knex,sequelize,Pool,createPool,createConnection}.{raw,query}",
        ),
        Sink(
            flow.HTML, "page", "*.{insertAdjacentHTML,bypassSecurityTrustHtml} document.{write,writeln}", -1
        ),
        Sink(flow.SQL, "request", "*.{query,execute,raw}", when=_is_given_sql),
        Sink(flow.HTML, "marked", f"{_JQUERY}.{{html,append,prepend}}", -1),
        Sink(flow.HTML, "response", "{res,<response>}.send <context>.html"),
        Sink(
            flow.HTML,
            "marked",
            "{res,<response>}.{status,code}.send",
            when=lambda given: "<" in given.text(0),
        ),
        Sink(flow.HTML, "response", "{res,<response>}.status.send", when=flow.is_given_text),
        Sink(flow.HTML, "output", f"{_RESPONSE}.{{write,end,send}}"),
        Sink(flow.HTML, "template", "{ejs,pug}.{render,compile} handlebars.compile nunjucks.renderString"),
        Sink(flow.DESERIALIZATION, "always", "node-serialize.unserialize"),
        Sink(
            flow.PATH,
            "request",
            f"{_FILES}.{{readFile,writeFile,appendFile,unlink,rm,rmdir,mkdir,readdir,open,remove}}{{,Sync}}"
            f" {_FILES}.{{createReadStream,createWriteStream}} Bun.{{file,write}}"
            " Deno.{readFile,readTextFile,writeFile,writeTextFile,remove}",
        ),
        Sink(flow.PATH, "request", f"{_FILES}.{{rename,copyFile,cp,copy,move}}{{,Sync}}", "all"),
        Sink(
            flow.PATH,
            "request",
            f"{_RESPONSE}.{{sendFile,download}}",
            when=lambda given: not given.option("root"),
        ),
        Sink(
            flow.FORGERY,
            "address",
            f"fetch node-fetch {{axios,got,superagent,needle,request,undici,ky}}.{{{_VERBS},request,fetch}}"
            f" {{axios.create,got.extend,ky.create,ky.extend}}.{{{_VERBS},request}}"
            f" @nestjs/axios.HttpService{{,.axiosRef}}.{{{_VERBS},request}} $fetch"
            " axios got request {http,https}.{get,request} *.newPage.goto",
            keywords="url",
        ),
        Sink(flow.REDIRECT, "address", f"{_RESPONSE}.{{redirect,location}} <context>.redirect", -1),
        Sink(
            flow.REDIRECT,
            "address",
            f"{{*.NextResponse,Response}}.redirect {_LOCATION}.{{assign,replace}}"
            " {next/navigation,@remix-run/node,react-router}.redirect",
        ),
        Sink(flow.REDIRECT, "address", "@sveltejs/kit.redirect {,h3.}sendRedirect", 1),
    ),
    assigned_sinks=Table(
        Sink(flow.HTML, "page", "*.{innerHTML,outerHTML} <key>.{__html,innerHTML}"),
        Sink(flow.HTML, "note", "<text>.innerHTML"),
        Sink(flow.HTML, "output", "<context>.body"),
        Sink(flow.REDIRECT, "address", "<key>.Location"),
        Sink(flow.REDIRECT, "address", f"{_LOCATION}.href {{window,document}}.location"),
    ),
    sanitizers=Table(
        Sanitizer(
            [flow.HTML],
            "*.{DOMPurify,dompurify}.sanitize escape-html sanitize-html xss he.{encode,escape}"
            " {_,lodash,validator}.escape",
        ),
        Sanitizer([flow.HTML, flow.EVAL], "JSON.stringify"),
        Sanitizer([flow.SHELL], "shell-quote.quote shell-escape"),
        Sanitizer([flow.PATH], "path.basename sanitize-filename"),
        Sanitizer([flow.HTML, *flow.ADDRESS_RULES], "encodeURIComponent"),
        Sanitizer(
            flow.EVERY_RULE,
            "Number Boolean BigInt Date *.{parseInt,parseFloat} Math.{round,floor,ceil,min,max,abs}"
            " *.{t,$t,__,gettext}"
            f" {_JQUERY}.text.html",
        ),
    ),
    # The server chooses where an upload is kept.
    safe_members=Table(Sanitizer(flow.EVERY_RULE, f"{_REQUEST}.files.{{path,filename}} *.tempFilePath")),
    carriers=Table(
        Carrier(
            "first",
            "String atob decodeURI decodeURIComponent encodeURI unescape Buffer.from URL url.{URL,parse}"
            " path.{normalize,dirname} Object.values Array.from"
            " marked marked.{parse,marked,marked.parse}",
        ),
        Carrier("keys", "Object.keys"),
        Carrier("pairs", "Object.entries"),
        Carrier("path", "path{,.posix}.{join,resolve}"),
        Carrier("last", "path.relative"),
        Carrier("printf", "util.format"),
        Carrier(
            "same", "JSON.parse URLSearchParams querystring.parse util.promisify Object.{freeze,fromEntries}"
        ),
    ),
    exits=Table(Named("process.exit <context>.throw")),
)
