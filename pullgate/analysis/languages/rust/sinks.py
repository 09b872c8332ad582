"""Lists the sources, sinks and sanitizers of Rust's standard library, axum and Actix."""

import re

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Carrier, Named, Sanitizer, Setting, Sink, Source, Table
from pullgate.analysis.flow.values import Origin

_EXTRACTOR = re.compile(r"(?:\w+::)*(Query|Path|Form|Json)<(.*)>")


def _type_by_convention(setting: Setting, position: int) -> str:
    extractor = _EXTRACTOR.fullmatch(setting.signature.parameters[position].type)
    if extractor is None:
        return ""
    return flow.NUMBER if re.fullmatch(r"[iu]\d+|usize|Uuid", extractor[2]) else flow.INPUT


DIALECT = flow.Dialect(
    request_cue=r"\b(?:Query|Path|Form|Json)<|HttpRequest",
    enforces_types=True,
    type_by_convention=_type_by_convention,
    sources=Table(
        *flow.FRAMEWORK_SOURCES,
        Source("HttpRequest.{match_info,query_string,headers}"),
        Source("*.env.args", Origin.USER),
    ),
    sinks=Table(
        Sink(flow.SHELL, "code", "*.{arg,args}", "words"),
        Sink(flow.SQL, "request", "sqlx.{query,query_as} *.sql_query"),
        Sink(flow.HTML, "marked", "*.{Html,RawHtml}"),
        Sink(
            flow.PATH,
            "request",
            "*.fs.{read,read_to_string,write,remove_file,remove_dir_all} *.{File,NamedFile}.{open,create}",
        ),
        Sink(flow.FORGERY, "address", "reqwest{,.blocking}.get *.Client.new.{get,post}"),
        Sink(flow.REDIRECT, "address", "*.Redirect.{to,temporary,permanent}"),
    ),
    sanitizers=Table(
        Sanitizer([flow.HTML], "html_escape.encode_text ammonia.clean"),
        Sanitizer([flow.PATH], "*.file_name"),
        Sanitizer(flow.EVERY_RULE, "*.parse"),
    ),
    carriers=Table(
        Carrier("first", "Some Ok String.from *.PathBuf.from *.Path.new"),
        Carrier("list", "vec! *.Command.new *.{arg,args}"),
        Carrier("braces", "format!"),
    ),
    exits=Table(Named("panic! bail! unreachable!")),
)
