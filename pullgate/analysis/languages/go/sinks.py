"""Lists the sources, sinks and sanitizers of Go's standard library, Gin, Echo, Fiber, chi and gorilla."""

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Arguments, Carrier, Filler, Named, Sanitizer, Sink, Source, Table
from pullgate.analysis.flow.values import HOLE, Origin, Value, cleared

_REQUEST = "{http.Request,gin.Context.Request,echo.Context.Request}"
_CONTEXT = "{gin.Context,echo.Context,fiber.Ctx}"
_BINDS = f"{_CONTEXT}.{{Bind,BindJSON,ShouldBind,ShouldBindJSON,ShouldBindQuery,BodyParser}}"


def _writes_response(arguments: Arguments) -> bool:
    return any(writer.name == "http.ResponseWriter" for writer in arguments.positional[:1])


def _result_by_convention(name: str, arguments: Arguments) -> Value | None:
    """Know that `Clean` drops every `..` from a path that starts at the root."""
    if name in ("filepath.Clean", "path.Clean") and arguments.text(0) == f"/{HOLE}":
        return cleared(arguments.positional[0], frozenset({flow.PATH}))
    return None


DIALECT = flow.Dialect(
    request_cue=r"http\.Request|(?:gin|echo)\.Context|fiber\.Ctx|FormValue|mux\.Vars|URLParam",
    linking="packages",
    enforces_types=True,
    result_by_convention=_result_by_convention,
    sources=Table(
        Source(f"{_REQUEST}.{{URL.Query,URL.RawQuery,Form,PostForm,Header,Body,Cookie,Referer,PathValue}}"),
        Source(f"{_REQUEST}.URL.Path", harmless_for=flow.OWN_ADDRESS),
        Source("*.{FormValue,PostFormValue} mux.Vars chi.URLParam"),
        Source(f"{_CONTEXT}.{{Query,DefaultQuery,QueryParam,Param,Params,PostForm,GetHeader}} {_BINDS}"),
        # Go takes the folders out of an upload's name.
        Source(f"{_REQUEST}.FormFile {_CONTEXT}.FormFile", harmless_for=frozenset({flow.PATH})),
        Source("os.{Args,Stdin}", Origin.USER),
        Source("http.{Get,Post}", Origin.REPLY),
    ),
    fillers=Table(Filler(f"{_BINDS} *.Decode"), Filler("json.Unmarshal", 1)),
    sinks=Table(
        Sink(flow.SHELL, "code", "exec.{Command,CommandContext}", "words"),
        flow.program_sink("exec.Command"),
        flow.program_sink("exec.CommandContext", 1),
        Sink(flow.SQL, "sql", "*.{Where,Or,Having,Joins,Order}", when=flow.is_given_text),
        Sink(flow.SQL, "request", "{sql,sqlx}.{DB,Tx}.{Query,QueryRow,Exec,Prepare} *.{Raw,Order}"),
        Sink(flow.SQL, "request", "*.{QueryContext,QueryRowContext,ExecContext,PrepareContext}", 1),
        Sink(flow.HTML, "marked", "template.{HTML,JS,HTMLAttr}"),
        Sink(flow.HTML, "output", "http.ResponseWriter.Write"),
        Sink(
            flow.HTML,
            "output",
            "fmt.{Fprintf,Fprint,Fprintln} io.WriteString",
            "result",
            when=_writes_response,
        ),
        Sink(flow.HTML, "response", "echo.Context.HTML", 1),
        Sink(
            flow.PATH,
            "request",
            "{os,ioutil}.{Open,OpenFile,Create,ReadFile,WriteFile,ReadDir,Remove,RemoveAll,Mkdir,MkdirAll}"
            f" {_CONTEXT}.{{File,FileAttachment,SendFile}}",
        ),
        Sink(flow.PATH, "request", "os.Rename", "all"),
        Sink(flow.PATH, "request", "http.ServeFile gin.Context.SaveUploadedFile", -1),
        Sink(flow.FORGERY, "address", "http{,.Client,.DefaultClient}.{Get,Post,Head,PostForm}"),
        Sink(flow.FORGERY, "address", "http.{NewRequest,NewRequestWithContext}", -2),
        Sink(flow.REDIRECT, "address", "http.Redirect", 2),
        Sink(flow.REDIRECT, "address", "{gin,echo}.Context.Redirect", 1),
        Sink(flow.REDIRECT, "address", "fiber.Ctx.Redirect"),
    ),
    sanitizers=Table(
        Sanitizer([flow.HTML], "html.EscapeString template.HTMLEscapeString"),
        Sanitizer([flow.SHELL], "shellescape.Quote shellquote.Join"),
        Sanitizer([flow.PATH], "{filepath,path}.Base"),
        Sanitizer(
            flow.EVERY_RULE,
            "len int int64 strconv.{Atoi,Itoa,ParseInt,ParseUint,ParseFloat,ParseBool,FormatInt} uuid.Parse"
            " url.{QueryEscape,PathEscape} *.{AddParam,QuoteIdentifier,QuoteLiteral}",
        ),
    ),
    carriers=Table(
        Carrier(
            "first",
            "string"
            " strings.Trim{,Space,Prefix,Suffix}"
            " strings.{ToLower,ToUpper,Split,Fields,Join,Replace,ReplaceAll}"
            " {filepath,path}.{Clean,Abs,Dir} url.{Parse,QueryUnescape} {io,ioutil}.ReadAll",
        ),
        Carrier("same", "json.{NewDecoder,Unmarshal}"),
        Carrier("path", "{filepath,path}.Join"),
        Carrier("list", "append"),
        Carrier("printf", "fmt.Sprintf"),
        Carrier("printf", "fmt.Fprintf", skips=1),
        Carrier("all", "fmt.Sprint"),
        Carrier("all", "fmt.{Fprint,Fprintln} io.WriteString", skips=1),
    ),
    validators=Table(Named("strconv.{Atoi,ParseInt,ParseUint} uuid.Parse")),
    exits=Table(Named("panic os.Exit log.{Fatal,Fatalf}")),
)
