"""Lists the sources, sinks and sanitizers of the JDK, servlets, Spring and JAX-RS."""

import re

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Arguments, Carrier, Named, Sanitizer, Setting, Sink, Source, Table
from pullgate.analysis.flow.values import OWN, Origin, Value

_FROM_REQUEST = frozenset(
    {"RequestParam", "RequestBody", "RequestHeader", "RequestPart", "CookieValue", "ModelAttribute"}
    | {"QueryParam", "FormParam", "HeaderParam"}
)
_ONE_VALUE = frozenset({"RequestParam", "PathVariable", "QueryParam", "PathParam"})
_TEXT_TYPE = re.compile(r"String|CharSequence|Map|File|Part|Path|UR[IL]|Object|Any")
# Spring fills these from the request without an annotation, unlike a session, a model or a principal.
_BOUND_TYPE = re.compile(r"String|\w+(?:Form|Dto|DTO|Query|Filter|Criteria|Params?|Command)")
_RUNTIME = "{Runtime,Runtime.getRuntime}.exec"


def _type_by_convention(setting: Setting, position: int) -> str:
    parameter = setting.signature.parameters[position]
    # A single parameter of any other type is converted to it, as to an enum or an id.
    if _ONE_VALUE & set(parameter.annotations) and not _TEXT_TYPE.search(parameter.type):
        return flow.NUMBER
    if {"PathVariable", "PathParam"} & set(parameter.annotations):
        return flow.SEGMENT
    is_mapped = any(decorator.name.endswith("Mapping") for decorator in setting.signature.decorators)
    is_plain = set(parameter.annotations) <= {"Valid", "Validated"}
    is_bound_by_name = is_mapped and _BOUND_TYPE.fullmatch(parameter.type) and is_plain
    return flow.INPUT if is_bound_by_name or _FROM_REQUEST & set(parameter.annotations) else ""


def _is_redirect(arguments: Arguments) -> bool:
    return arguments.text(0) == "Location"


def _result_by_convention(name: str, arguments: Arguments) -> Value | None:
    # On what a getter or `valueOf` gives, `name()` is an enum's. Elsewhere it may be a record's own text.
    return OWN if re.search(r"\.(?:get[A-Z]\w*|valueOf)\.name$", name) else None


DIALECT = flow.Dialect(
    result_by_convention=_result_by_convention,
    request_cue=r"Request|Param\b|PathVariable|CookieValue|ModelAttribute|Mapping\b|[Ss]ocket"
    r"|getParameter(?:Values|Map)?\b|getQueryString|getOriginalFilename",
    linking="class files",
    enforces_types=True,
    has_implicit_self=True,
    type_by_convention=_type_by_convention,
    sources=Table(
        *flow.FRAMEWORK_SOURCES,
        Source("*.{getParameter,getParameterValues,getParameterMap,getQueryString,getOriginalFilename}"),
        Source("{HttpServletRequest,ServletRequest}.{getHeader,getCookies,getInputStream,getReader}"),
        Source("HttpServletRequest.{getRequestURI,getPathInfo}", harmless_for=flow.OWN_ADDRESS),
        Source("{Socket,socket}.getInputStream"),
        Source("System.in Scanner.nextLine", Origin.USER),
    ),
    sinks=Table(
        Sink(
            flow.EVAL,
            "code",
            "ScriptEngine.eval *.getEngineByName.eval *.parseExpression GroovyShell.evaluate",
        ),
        Sink(flow.SHELL, "code", f"{_RUNTIME} ProcessBuilder ProcessBuilder.command", "words"),
        Sink(flow.SHELL, "line", _RUNTIME),
        Sink(
            flow.SQL,
            "request",
            "*.{executeQuery,executeUpdate,prepareStatement,createQuery,createNativeQuery}",
        ),
        Sink(
            flow.SQL,
            "request",
            "Statement.execute JdbcTemplate.{query,queryForList,queryForObject,update,execute}",
        ),
        Sink(flow.HTML, "response", "*.getWriter.{write,print,println}"),
        Sink(flow.HTML, "output", "PrintWriter.{write,print,println}"),
        Sink(flow.DESERIALIZATION, "code", "ObjectInputStream XMLDecoder"),
        Sink(flow.DESERIALIZATION, "always", "*.enableDefaultTyping SerializationUtils.deserialize"),
        Sink(
            flow.PATH,
            "request",
            "FileInputStream FileOutputStream FileReader FileWriter FileSystemResource RandomAccessFile"
            " UrlResource"
            " Files.{readAllBytes,readAllLines,readString,lines,write,writeString,delete,deleteIfExists}"
            " Files.{newInputStream,newOutputStream,newBufferedReader} *.transferTo",
        ),
        Sink(flow.PATH, "request", "Files.copy", 1),
        Sink(flow.PATH, "request", "File.{delete,readText,readBytes,writeText,writeBytes}", "receiver"),
        Sink(
            flow.FORGERY,
            "address",
            "{URL,URI.toURL,URI.create.toURL}.{openConnection,openStream,readText}",
            "receiver",
        ),
        Sink(
            flow.FORGERY,
            "address",
            "*.{getForObject,getForEntity,postForObject,postForEntity} RestTemplate.exchange HttpGet HttpPost"
            " HttpRequest.newBuilder{,.uri} Jsoup.connect *.{get,post,put,delete}.uri",
        ),
        Sink(
            flow.REDIRECT, "address", "*.sendRedirect RedirectView *.status.location HttpHeaders.setLocation"
        ),
        Sink(flow.REDIRECT, "view", "ModelAndView ModelAndView.setViewName"),
        Sink(flow.REDIRECT, "address", "HttpServletResponse.{setHeader,addHeader}", 1, when=_is_redirect),
    ),
    assigned_sinks=Table(
        Sink(flow.HTML, "output", f"{flow.RETURN}.{{Get,Post,Request}}Mapping"),
        Sink(flow.REDIRECT, "view", f"{flow.RETURN}.{{Get,Post,Request}}Mapping"),
    ),
    sanitizers=Table(
        Sanitizer([flow.HTML], "*.{htmlEscape,escapeHtml4,forHtml} Jsoup.clean"),
        Sanitizer([flow.PATH], "FilenameUtils.getName {File,Path,Paths.get,Path.of}.{getName,getFileName}"),
        Sanitizer(
            flow.EVERY_RULE,
            "*.{parseInt,parseLong,parseDouble} {Integer,Long}.valueOf UUID.fromString URLEncoder.encode",
        ),
    ),
    carriers=Table(
        Carrier(
            "first",
            "String String.valueOf StringBuilder StringBuffer ByteArrayInputStream BufferedInputStream"
            " URL URI"
            " InputStreamReader BufferedReader URI.create URLDecoder.decode *.getDecoder.decode"
            " StringUtils.{cleanPath,trim,strip} Objects.requireNonNull",
        ),
        Carrier("path", "File Paths.get Path.of"),
        Carrier("list", "List.of Arrays.asList ArrayList listOf arrayOf mutableListOf"),
        Carrier("printf", "String.format"),
        Carrier("last", "String.join"),
    ),
    validators=Table(Named("*.{parseInt,parseLong} UUID.fromString")),
)
