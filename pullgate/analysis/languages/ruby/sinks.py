"""Lists the sources, sinks and sanitizers of Ruby's standard library, Rails and Sinatra."""

import re

from pullgate.analysis.flow import dialect as flow
from pullgate.analysis.flow.dialect import Arguments, Carrier, Named, Sanitizer, Sink, Source, Table
from pullgate.analysis.flow.values import HOLE, Origin

_CHOOSES_CODE = "A request chooses the class or the method to run."
_RUNS = "{,Kernel.,Process.}{system,exec,spawn} IO.popen Open3.{popen,capture}{2,2e,3}"


def _is_one_line(arguments: Arguments) -> bool:
    return len([value for value in arguments.positional if not value.is_collection]) == 1


def _is_whole_value(arguments: Arguments) -> bool:
    """Given a string literal, `class_eval` defines methods. Given a value whole, it runs that."""
    return arguments.text(0) == HOLE


def _is_one_parameter(arguments: Arguments) -> bool:
    """Tell whether a condition is one of `params`, which may be SQL. What is permitted is a hash."""
    condition = arguments.at(0)
    return (
        condition is not None
        and re.fullmatch(r"params\.(?!permit|slice|to_|except)\w+", condition.name) is not None
    )


def _may_leave_the_site(arguments: Arguments) -> bool:
    allowed = arguments.option("allow_other_host")
    return allowed is None or allowed.text != "false"


DIALECT = flow.Dialect(
    request_cue=r"\b(?:params|cookies|request)\b",
    linking="class files",
    calls_bare_names=True,
    has_implicit_self=True,
    reads_fields_by_calls=True,
    sources=Table(
        Source("params cookies request.{params,body,headers,raw_post,query_parameters,query_string}"),
        Source("request.{path,fullpath,url,original_url}", harmless_for=flow.OWN_ADDRESS),
        Source("gets $stdin STDIN ARGV", Origin.USER),
        Source("Net.HTTP.{get,post}", Origin.REPLY),
    ),
    sinks=Table(
        Sink(flow.EVAL, "code", "{,Kernel.,binding.}eval"),
        Sink(flow.EVAL, "code", "*.{instance_eval,class_eval,module_eval}", when=_is_whole_value),
        Sink(flow.EVAL, "program", "*.{constantize,safe_constantize}", "receiver", message=_CHOOSES_CODE),
        Sink(flow.EVAL, "program", "*.{const_get,public_send}", message=_CHOOSES_CODE),
        Sink(flow.SHELL, "code", "`"),
        Sink(flow.SHELL, "line", _RUNS, when=_is_one_line),
        Sink(flow.SHELL, "line", "IO.popen"),
        Sink(flow.SHELL, "code", _RUNS, "words"),
        Sink(
            flow.SQL,
            "sql",
            "*.{where,not,having,joins,order,reorder,group,find_by,update_all,delete_by}",
            when=flow.is_given_text,
        ),
        Sink(flow.SQL, "request", "*.{where,having,joins,find_by}", when=_is_one_parameter),
        Sink(flow.SQL, "request", "*.{find_by_sql,exec_query,select_all} *.connection.execute Arel.sql"),
        Sink(flow.HTML, "marked", "*.html_safe", "receiver"),
        Sink(flow.HTML, "marked", "raw"),
        Sink(flow.HTML, "template", "ERB.new"),
        Sink(flow.HTML, "template", "render", 9, "inline"),
        # `YAML.load` is safe since Psych 4.
        Sink(flow.DESERIALIZATION, "code", "Marshal.{load,restore} *.unsafe_load"),
        Sink(flow.DESERIALIZATION, "note", "*.unsafe_load_file"),
        Sink(
            flow.PATH,
            "request",
            "{File,IO}.{read,binread,readlines,write,open,new,delete,unlink} FileUtils.{rm,rm_f,rm_rf}"
            " send_file",
        ),
        Sink(flow.PATH, "request", "render", 9, "file"),
        Sink(
            flow.FORGERY,
            "address",
            "Net.HTTP.{get,get_response,post,post_form} URI.open"
            " {HTTParty,Faraday,RestClient,HTTP}.{get,post}",
        ),
        Sink(flow.REDIRECT, "address", "redirect_to redirect", when=_may_leave_the_site),
    ),
    sanitizers=Table(
        Sanitizer([flow.HTML], "h sanitize *.{html_escape,escapeHTML}"),
        Sanitizer([flow.SHELL], "*.{shellescape,shelljoin} Shellwords.{escape,join}"),
        # The server chooses the path of an upload.
        Sanitizer([flow.PATH], "File.basename *.{tempfile,path}"),
        Sanitizer(flow.EVERY_RULE, "Integer Float Marshal.dump CGI.escape *.{t,presence_in} url_from"),
    ),
    carriers=Table(
        Carrier(
            "first",
            "String URI URI.parse Base64.{decode64,strict_decode64} File.expand_path Pathname.new",
        ),
        Carrier("same", "JSON.parse"),
        Carrier("path", "File.join Rails.root.join"),
        Carrier("printf", "format sprintf"),
    ),
    exits=Table(Named("raise fail halt abort exit")),
)
