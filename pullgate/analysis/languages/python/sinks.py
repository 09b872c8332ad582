"""Lists the sources, sinks and sanitizers of Python's standard library and its usual web frameworks."""

import re

from msgspec.structs import replace

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import (
    Arguments,
    Carrier,
    Invoker,
    Named,
    Sanitizer,
    Setting,
    Sink,
    Source,
    Table,
)
from pullgate.analysis.flow.form import ANY_ITEM, KEY_OR_ITEM, KEYS
from pullgate.analysis.flow.values import OWN, Origin, Value, changed, cleared, collection, is_map, member

_REQUEST = (
    "*.{flask.request,quart.request,bottle.request,Request,HttpRequest,WSGIRequest,WebSocket}",
    "request",
)
_INPUTS = (
    "args,form,values,json,data,files,cookies,headers,stream,get_json,get_data,view_args,query_string,referrer,"
    "GET,POST,META,COOKIES,body,query_params,path_params,query,params,forms,match_info,post,"
    "receive_text,receive_json"
)
_VIEWS = (
    "{View,APIView,GenericAPIView,CreateAPIView,ListCreateAPIView,UpdateAPIView,RetrieveUpdateDestroyAPIView,"
    "ViewSet,GenericViewSet,ModelViewSet}"
)
_OWN_ADDRESS = "path,full_path,url,base_url,path_info,get_full_path"
_HTTP_VERBS = "get,post,put,patch,delete,head,options"
_HTTP_CLIENTS = (
    "{requests,requests.Session,requests.session,httpx,httpx.Client,httpx.AsyncClient,aiohttp.ClientSession}"
)
_PICKLES = "{pickle,cPickle,_pickle,dill,cloudpickle,marshal}"
_ROUTES = frozenset({"route", "api_route", "websocket", *_HTTP_VERBS.split(",")})
_VIEW_DECORATORS = re.compile(r"api_view|action|csrf_exempt|\w+_required|require_(?:GET|POST|http_methods)")
# Only a request has these members.
_REQUEST_MEMBERS = frozenset(
    {"GET", "POST", "FILES", "META", "COOKIES", "query_params", "path_params", "match_info", "get_json"}
)
_TEXT_TYPE = re.compile(r"^$|\b(?:str|dict|Dict|Any|UploadFile|\w*Url)\b")
_INJECTED_TYPE = re.compile(r"(?:Dep|\wUser|Session|Service|Settings|Response|Tasks|Client)\b")


def _with_shell(arguments: Arguments) -> bool:
    shell = arguments.option("shell")
    return shell is not None and shell.text not in ("False", "None", "0")


def _without_safe_loader(arguments: Arguments) -> bool:
    loader = arguments.at(1, "Loader")
    return loader is None or not re.search("Safe|Base", loader.name)


def _is_upload(arguments: Arguments) -> bool:
    return arguments.receiver is not None and ".files" in arguments.receiver.name


def _is_html(arguments: Arguments) -> bool:
    kinds = filter(None, map(arguments.option, ("content_type", "mimetype", "media_type")))
    return all("html" in kind.text for kind in kinds)


def _result_by_convention(name: str, arguments: Arguments) -> Value | None:
    first, receiver = arguments.at(0), arguments.receiver
    if name == "os.path.splitext" and first:
        whole = changed(first, is_derived=True)
        return collection({"0": whole, "1": cleared(whole, frozenset({flow.PATH}))})
    if name in ("list", "tuple", "set", "sorted") and first and (is_map(first) or not first.is_collection):
        return collection({ANY_ITEM: member(first, KEY_OR_ITEM)})
    if name == "map" and first and first.name == "str":
        return arguments.at(1)
    if name == "pydantic.Field" and (arguments.option("pattern") or arguments.option("regex")):
        return OWN
    if receiver and name.endswith(".model_dump"):
        # The keys are the names that the model declares.
        return replace(receiver, fields={**(receiver.fields or {}), KEYS: OWN})
    return None


def _type_by_convention(setting: Setting, position: int) -> str:
    """Recognize the parameters of Flask's and FastAPI's routes, and of Django's views."""
    function = setting.function
    parameter = function.signature.parameters[position]
    if re.search(r"\b(?:Http)?Request\b|WebSocket", parameter.type):
        return "Request"
    for decorator in function.signature.decorators:
        verb = decorator.name.rpartition(".")[2]
        if verb in _ROUTES and "." in decorator.name and decorator.text[:1] in ("", "/"):
            return _route_parameter(setting, position, verb, decorator.text)
    is_view_method = function.name in _ROUTES | {"create", "list", "update"} and any(
        "View" in base for base in setting.bases
    )
    is_decorated = any(
        _VIEW_DECORATORS.fullmatch(each.name.rpartition(".")[2]) for each in function.signature.decorators
    )
    is_view = position == 0 and (is_view_method or is_decorated)
    return "Request" if is_view or function.members_used(parameter.name) & _REQUEST_MEMBERS else ""


def _route_parameter(setting: Setting, position: int, verb: str, route: str) -> str:
    parameter = setting.signature.parameters[position]
    if {"Depends", "Security"} & set(parameter.annotations):
        return ""
    if re.search(rf"<(?:int|float|uuid):{parameter.name}>", route) or "Literal" in parameter.type:
        return flow.NUMBER
    if "pattern" in parameter.annotations:
        return flow.NUMBER
    if re.search(r"\bbytes\b", parameter.type):
        return flow.CONTENT
    is_text = _TEXT_TYPE.search(parameter.type) is not None
    if is_text and re.search(rf"<(?:string:)?{parameter.name}>|\{{{parameter.name}\}}", route):
        return flow.SEGMENT
    if is_text:
        # Flask fills only what the route names. A decorator provides the rest.
        return flow.INPUT if verb != "route" or f":{parameter.name}>" in route else ""
    if re.search(r"\b(?:int|float|bool|UUID\d?|date|datetime)\b", parameter.type):
        return flow.NUMBER
    if {"Query", "Form", "Body"} & set(parameter.annotations):
        return flow.INPUT
    is_body = verb in ("post", "put", "patch") and not _INJECTED_TYPE.search(parameter.type)
    return flow.INPUT if is_body else ""


_ROUTE_OR_MEMBER = (
    r"\.(?:route|api_route|websocket)\(|@[\w.]+\.(?:get|post|put|patch|delete)\("
    r"|\.(?:GET|POST|FILES|META|COOKIES|query_params|path_params|match_info|get_json|recv\w*|get_\w*argument)\b"
    r"|\.(?:cleaned|validated)_data\b|@(?:api_view|action|csrf_exempt|\w+_required|require_\w+)"
)
_FRAMEWORKS = (
    "flask|quart|bottle|werkzeug|django|rest_framework|ninja|fastapi|starlette|litestar|sanic|aiohttp|falcon"
    "|pyramid|tornado|cgi|wtforms"
)

DIALECT = flow.Dialect(
    request_cue=rf"{_ROUTE_OR_MEMBER}|\brequest\b|Request\b|WebSocket\b|FieldStorage|wtforms"
    r"|def (?:get|post|put|patch|delete|create|list|update)\(self, ?\w",
    server_cue=rf"{_ROUTE_OR_MEMBER}|\b(?:{_FRAMEWORKS})\b|View(?:Set)?\b"
    r"|\brequest\.(?:args|form|values|json|files|get_data)\b",
    linking="imports",
    divides_paths=True,
    tells_keys_apart=True,
    result_by_convention=_result_by_convention,
    type_by_convention=_type_by_convention,
    sources=Table(
        *flow.FRAMEWORK_SOURCES,
        *(Source(f"{request}.{{{_INPUTS}}}") for request in _REQUEST),
        *(Source(f"{request}.{{{_OWN_ADDRESS}}}", harmless_for=flow.OWN_ADDRESS) for request in _REQUEST),
        Source(f"*.request.{{GET,POST,META,COOKIES,query_params}} *.{_VIEWS}.request.{{data,body}}"),
        # Django takes the folders out of an upload's name.
        Source("*.{request,Request,HttpRequest,WSGIRequest}.FILES", harmless_for=frozenset({flow.PATH})),
        Source("*.{cleaned_data,validated_data}"),
        Source("wtforms{,.fields}.{String,TextArea,Hidden,Search,URL}Field.data"),
        Source("*.{get_argument,get_query_argument,get_body_argument,recv,recvfrom} cgi.FieldStorage"),
        Source("input raw_input sys.{argv,stdin}", Origin.USER),
        Source(f"{_HTTP_CLIENTS}.{{get,post}} *.urlopen", Origin.REPLY),
    ),
    sinks=Table(
        Sink(flow.EVAL, "code", "{eval,exec} builtins.{eval,exec}"),
        Sink(flow.SHELL, "code", "os.{system,popen} {subprocess,commands}.{getoutput,getstatusoutput}"),
        Sink(flow.SHELL, "code", "*.create_subprocess_shell", keywords="cmd"),
        Sink(flow.SHELL, "line", "*.exec_command", keywords="command"),
        Sink(
            flow.SHELL,
            "code",
            "*.{run,call,check_call,check_output,Popen}",
            keywords="args",
            when=_with_shell,
            needs=r"\bshell[\"']?\s*[=:]",
        ),
        Sink(flow.SHELL, "code", "subprocess.{run,call,check_call,check_output,Popen}", "words"),
        Sink(flow.SHELL, "code", "*.create_subprocess_exec", "words"),
        flow.program_sink(
            "subprocess.{run,call,check_call,check_output,Popen}", when=lambda given: not _with_shell(given)
        ),
        Sink(
            flow.SQL,
            "request",
            "*.{execute,executemany,executescript,exec_driver_sql,read_sql,read_sql_query}",
        ),
        Sink(flow.SQL, "sql", "sqlalchemy{,.sql}.text *.objects.raw *.RawSQL"),
        Sink(flow.SQL, "sql", "*.extra", "all", "where order_by"),
        Sink(flow.HTML, "marked", "*.{Markup,mark_safe}"),
        Sink(
            flow.HTML,
            "template",
            "*.render_template_string jinja2.{Template,Environment.from_string} django.template.Template",
            message="A value is pasted into a template's source, where it can run code on the server.",
        ),
        Sink(
            flow.HTML,
            "response",
            "*.{HttpResponse,HTMLResponse,make_response} flask.Response",
            keywords="content",
            when=_is_html,
        ),
        Sink(flow.DESERIALIZATION, "code", f"{_PICKLES}.{{load,loads,Unpickler}} jsonpickle.decode"),
        # These take the path of a file, which is most often the program's own.
        Sink(flow.DESERIALIZATION, "note", "shelve.open pandas.read_pickle"),
        # Wherever the text is from, the safe loader costs nothing.
        Sink(flow.DESERIALIZATION, "always", "yaml.{load,load_all}", when=_without_safe_loader),
        Sink(flow.DESERIALIZATION, "always", "yaml.{unsafe_load,unsafe_load_all}"),
        Sink(
            flow.PATH,
            "request",
            "open {io,os,codecs,gzip,aiofiles}.open os.{remove,unlink,rmdir,listdir,makedirs,mkdir}"
            " shutil.rmtree"
            " {flask,quart}.{send_file,send_from_directory} {fastapi,starlette}.responses.FileResponse",
            keywords="file path",
        ),
        Sink(flow.PATH, "request", "os.{rename,replace} shutil.{copy,copy2,copyfile,copytree,move}", "all"),
        Sink(flow.PATH, "request", "*.save", when=_is_upload, needs="files"),
        Sink(
            flow.PATH, "request", "*.{read_text,read_bytes,write_text,write_bytes,unlink,iterdir}", "receiver"
        ),
        Sink(flow.PATH, "request", "pathlib.Path.{open,glob,rglob,mkdir,rmdir,touch,rename}", "receiver"),
        Sink(
            flow.FORGERY,
            "address",
            f"{_HTTP_CLIENTS}.{{{_HTTP_VERBS}}} *.{{urlopen,urlretrieve}}",
            keywords="url",
        ),
        Sink(
            flow.FORGERY,
            "address",
            f"{_HTTP_CLIENTS}.{{request,stream}} urllib3.PoolManager.request",
            1,
            "url",
        ),
        Sink(
            flow.REDIRECT,
            "address",
            "{flask,quart,bottle,django.shortcuts,werkzeug.utils}.redirect *.RequestHandler.redirect"
            " *.{HttpResponseRedirect,HttpResponsePermanentRedirect,RedirectResponse,HTTPFound}",
            keywords="url location",
        ),
    ),
    assigned_sinks=Table(
        Sink(flow.HTML, "output", flow.RETURN, needs="</[a-z]"),
        Sink(flow.HTML, "response", f"{flow.RETURN}.route", needs=r"(?m)^[ \t]*@[\w.]*route\("),
    ),
    sanitizers=Table(
        Sanitizer([flow.SHELL], "{shlex,pipes}.quote shlex.join"),
        Sanitizer(
            [flow.HTML],
            "{html,cgi,markupsafe,flask,django.utils.html,xml.sax.saxutils}.escape {bleach,nh3}.clean",
        ),
        Sanitizer([flow.PATH], "os.path.basename *.safe_join"),
        Sanitizer([flow.EVAL], "repr"),
        Sanitizer(
            flow.EVERY_RULE,
            "int float bool len round abs sum hash range id ord uuid.UUID"
            " *.{secure_filename,slugify,url_for,reverse}"
            " urllib.parse.{quote,quote_plus,urlencode}"
            " *.{format_html,Markup.format,b64encode,urlsafe_b64encode}"
            f" {_PICKLES}.dumps *.{{gettext,_}} *.sql.SQL.format sys.executable",
        ),
    ),
    carriers=Table(
        Carrier(
            "first",
            "str bytes list tuple set sorted reversed compile textwrap.dedent shlex.split"
            " io.{BytesIO,StringIO}"
            " base64.{b64decode,urlsafe_b64decode} {zlib,gzip}.decompress bytes.fromhex os.fspath"
            " urllib.parse.{unquote,unquote_plus,urlparse,urlsplit} urllib.request.Request"
            " os.path.{abspath,normpath,realpath,expanduser,dirname}",
        ),
        Carrier("same", "dict json.{loads,load} urllib.parse.parse_qs"),
        Carrier("keys", "*.keys"),
        Carrier("pairs", "*.items"),
        Carrier("substitution", "re.sub"),
        Carrier("path", "os.path.join pathlib.{Path,PurePath}"),
        Carrier("last", "urllib.parse.urljoin"),
    ),
    safe_members=Table(Sanitizer([flow.PATH], "pathlib.{Path,PurePath}.{name,stem,suffix}")),
    invokers=Table(
        Invoker("*.{add_task,run_in_threadpool,run_sync,submit,enqueue} asyncio.to_thread"),
        Invoker("*.run_in_executor", 1),
        Invoker("*.delay", "receiver"),
    ),
    validators=Table(Named("int float uuid.UUID ipaddress.ip_address")),
    exits=Table(Named("{flask,quart,bottle}.abort sys.exit exit")),
)
