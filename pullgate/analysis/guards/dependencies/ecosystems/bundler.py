"""Describes Bundler and RubyGems."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pullgate.analysis.guards.dependencies.ecosystem import Dependency, Ecosystem, Import, Manifest

if TYPE_CHECKING:
    from tree_sitter import Node

_DECLARATION = re.compile(
    r"""
    ^ [ \t]* (?: gem | \w+ \. add_\w*dependency ) [ \t(]+ ["'] (?P<name> [\w.-]+ ) ["']
    (?: \s* , \s* ["'] (?P<version> [^"'\n]* ) ["'] )? (?P<options> .* )
    """,
    re.VERBOSE | re.MULTILINE,
)
_REQUIRE = re.compile(rb"""require[ (]+["']([\w-]+)(?:[/.][^"']*)?["']\)?$""")
_SHIPPED_WITH_RUBY = """
    abbrev base64 benchmark bigdecimal bundler cgi coverage csv date delegate digest drb english erb etc fcntl
    fiber fiddle fileutils find forwardable getoptlong io ipaddr irb json logger matrix minitest mkmf monitor
    mutex_m net nkf objspace observer open-uri open3 openssl optparse ostruct pathname pp prettyprint prime
    prism pstore psych pty racc rake rbconfig rdoc readline reline resolv rexml ripper rss rubygems
    securerandom set shellwords singleton socket stringio strscan syslog tempfile test thread time timeout
    tmpdir tsort uri weakref yaml zlib
"""
_STANDARD = frozenset(_SHIPPED_WITH_RUBY.split())
_COMMON = """
    activerecord activesupport bcrypt bootsnap capybara devise dotenv faker faraday httparty jbuilder kaminari
    nokogiri puma rack rails redis rest-client rspec rspec-rails rubocop sidekiq simplecov sinatra sqlite3
    webmock ffaker hiredis
"""


def _read_manifest(_file_name: str, text: str) -> Manifest:
    dependencies = [
        Dependency(match["name"], match["version"] or "", is_local=":path" in match[0] or "path:" in match[0])
        for match in _DECLARATION.finditer(text)
    ]
    name = re.search(r"""\.name\s*=\s*["']([\w.-]+)""", text)
    return Manifest(name[1] if name else "", tuple(dependencies))


def _find_imports(root: "Node") -> Iterator[Import]:
    """Yield the top-level calls of `require`. One under `begin` or `if` may well be optional."""
    for node in root.named_children:
        match = _REQUIRE.match(node.text or b"") if node.type == "call" else None
        if match and match[1].decode().lower() not in _STANDARD:
            yield Import(match[1].decode(), node.start_point.row + 1)


def _provides(gem: str, required: str) -> bool:
    """Compare loosely, since `activesupport` is required as `active_support`, and `rubyzip` as `zip`."""
    gem_letters, required_letters = (re.sub("[-_]", "", name.lower()) for name in (gem, required))
    is_part_of_rails = gem == "rails" and required.startswith(("active_", "action_"))
    return is_part_of_rails or required_letters in gem_letters or required_letters.startswith(gem_letters)


ECOSYSTEM = Ecosystem(
    lock_names={"Gemfile": ("Gemfile.lock",), "gemspec": ("Gemfile.lock",)},
    import_hint=re.compile(rb"""^[ \t]*require[ (]+["']([\w-]+)""", re.MULTILINE),
    built_in=_STANDARD,
    read_manifest=_read_manifest,
    find_imports=_find_imports,
    provides=_provides,
    locked_name=re.compile(r"^ {2,4}([\w.-]+)(?:!| \(|\r?$)", re.MULTILINE),
    common_packages=frozenset(_COMMON.split()),
)
