"""Seeds the edits that break a field, a keyword, a constructor, an export, a patch or a template.

As in `bench.references`, the text alone decides which edits break something.
"""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Files = dict[str, bytes]
NOT_CODE = re.compile(rb'(?s)""".*?"""|/\*.*?\*/|(?://|#)[^\n]*|"[^"\n]*"|\'[^\'\n]*\'|`[^`]*`')
SEVERAL_WORDS = re.compile(rb"[A-Za-z]_[A-Za-z]|[a-z][A-Z]")
SCRIPTS = (".js", ".ts", ".tsx", ".vue")


@dataclass(frozen=True)
class Edit:
    """Describes the new content of one file, and names another that it breaks."""

    name: bytes
    path: str
    content: bytes
    user: str


class Corpus:
    """Holds a repository's source, and knows which files have each word outside comments and strings."""

    def __init__(self, files: Files) -> None:
        self.files = {path: text for path, text in files.items() if path.endswith((".py", *SCRIPTS))}
        self.code = {path: NOT_CODE.sub(b"", text) for path, text in self.files.items()}
        self._holders: dict[bytes, list[str]] = defaultdict(list)
        for path, code in self.code.items():
            for word in set(re.findall(rb"\w+", code)):
                self._holders[word].append(path)

    def matches(self, suffixes: tuple[str, ...], pattern: bytes) -> Iterator[tuple[str, re.Match[bytes]]]:
        """Yield the matches whose group `name` has several words."""
        for path, text in self.files.items():
            for found in re.finditer(pattern, text, re.MULTILINE) if path.endswith(suffixes) else ():
                if SEVERAL_WORDS.search(found["name"]):
                    yield path, found

    def others(self, path: str, name: bytes, pattern: bytes) -> list[str]:
        """List the other files of the same language that match a pattern, in which `%b` is the name."""
        kin = (each for each in self._holders[name] if each.endswith(".py") == path.endswith(".py"))
        return [each for each in kin if each != path and re.search(pattern % name, self.code[each])]

    def renamed(self, path: str, name: bytes) -> bytes:
        """Return a file in which every occurrence of a name is changed."""
        return re.sub(rb"\b%b\b" % name, name + b"2", self.files[path])


def fields(corpus: Corpus) -> Iterator[Edit]:
    """Rename a Python field, attribute or enum member that only its own file declares."""
    for path, found in corpus.matches((".py",), rb"^(?:    |        self\.)(?P<name>\w+)(?:: [^\n,]+$| = )"):
        name = found["name"]
        owner = re.findall(rb"(?m)^(class|def|async def) ", found.string[: found.start()])[-1:]
        is_shared = corpus.others(path, name, rb"(?m)(?:^\s*|self\.|def )%b(?::| =|\()")
        if owner == [b"class"] and not is_shared and (users := corpus.others(path, name, rb"\w\.%b\b(?! =)")):
            yield Edit(name, path, corpus.renamed(path, name), users[0])


def properties(corpus: Corpus) -> Iterator[Edit]:
    """Rename a property of a TypeScript interface that no other file declares."""
    interface = rb"^export interface \w+[^\n]*\{\n(?:  [^\n]*\n)*?  (?P<name>\w*[a-z][A-Z]\w*)\??: "
    for path, found in corpus.matches((".ts", ".tsx"), interface):
        name = found["name"]
        is_shared = corpus.others(path, name, rb"\b%b\??: [^\n,]*;")
        if not is_shared and (users := corpus.others(path, name, rb"\w\.%b\b")):
            yield Edit(name, path, corpus.renamed(path, name), users[0])


def props(corpus: Corpus) -> Iterator[Edit]:
    """Rename a prop that another file gives to a component."""
    for path, found in corpus.matches((".tsx",), rb"^interface (?P<name>\w+)Props \{\n  (?P<prop>\w+)\??: "):
        given = rb"<%b\s(?:[^<>]|=>)*?\b" + found["prop"] + b"="
        if users := corpus.others(path, found["name"], given):
            yield Edit(found["prop"], path, corpus.renamed(path, found["prop"]), users[0])


def keywords(corpus: Corpus) -> Iterator[Edit]:
    """Rename a Python parameter that another file passes by keyword."""
    for path, found in corpus.matches(
        (".py",), rb"def (?P<name>\w+)\([^()]*?(?P<key>\w+): [^,=()]+ = [^()]*\)"
    ):
        name = found["name"]
        users = corpus.others(path, name, rb"\b%b\([^()]*\b" + found["key"] + b"=")
        if users and b"**" not in found[0] and not corpus.others(path, name, rb"def %b\("):
            yield Edit(name, path, inserted(found, found.end("key"), b"2"), users[0])


def constructors(corpus: Corpus) -> Iterator[Edit]:
    """Give the constructor of a Python class one more required parameter."""
    header = rb"^class (?P<name>\w+).*\n(?:(?:    .*)?\n)*?    def __init__\(\s*self(?=[,)])"
    for path, found in corpus.matches((".py",), header):
        name = found["name"]
        users = corpus.others(path, name, rb"(?<!class )\b%b\([^*]*?\)")
        if users and not corpus.others(path, name, rb"class %b\b"):
            yield Edit(name, path, inserted(found, found.end(), b", first, second, third"), users[0])


def made_async(corpus: Corpus) -> Iterator[Edit]:
    """Make a Python function async that another file calls as a statement or a condition."""
    for path, found in corpus.matches((".py",), rb"^ *(?P<start>)def (?P<name>\w+)\("):
        name = found["name"]
        users = corpus.others(path, name, rb"(?m)^ +(?:if (?:not )?)?[\w.]*\b%b\(.*\):?$")
        if users and not corpus.others(path, name, rb"def %b\("):
            yield Edit(name, path, inserted(found, found.start("start"), b"async "), users[0])


def exports(corpus: Corpus) -> Iterator[Edit]:
    """Stop exporting a name that another file imports or requires."""
    mark = rb"export (?=const |function |class |interface )|(?:module\.)?exports\."
    exported = rb"^(?P<mark>%b)(?:\w+ )?(?P<name>\w+)" % mark
    for path, found in corpus.matches(SCRIPTS, exported):
        name = found["name"]
        users = corpus.others(path, name, rb"(?:import|const) \{[^}]*\b%b\b[^}]*\} (?:from|= require)")
        if users and not corpus.others(path, name, rb"(?:const|function|class|interface) %b\b"):
            text = found.string
            yield Edit(name, path, text[: found.start()] + text[found.end("mark") :], users[0])


def patches(corpus: Corpus) -> Iterator[Edit]:
    """Rename or drop a name in the module in which a test patches it."""
    for user, found in corpus.matches((".py",), rb"""patch\(\s*"(?P<module>[\w.]+)\.(?P<name>\w+)\""""):
        ending = "/" + found["module"].decode().replace(".", "/") + ".py"
        for path in (each for each in corpus.files if f"/{each}".endswith(ending)):
            imported = re.search(rb"(?m)^from \S+ import .*\b%b\b" % found["name"], corpus.files[path])
            if imported:
                yield Edit(found["name"], path, inserted(imported, imported.end(), b" as other"), user)


def template_names(corpus: Corpus) -> Iterator[Edit]:
    """Rename a function in a Vue component's script that its template calls."""
    for path, found in corpus.matches((".vue",), rb"^ +(?:async )?(?:function )?(?P<name>\w+)\(.*\) \{$"):
        template, tag, script = found.string.partition(b"<script")
        if re.search(rb'@click="%b\b' % found["name"], template):
            script = re.sub(rb"\b%b\b" % found["name"], found["name"] + b"2", script)
            yield Edit(found["name"], path, template + tag + script, path)


def inserted(found: re.Match[bytes], offset: int, text: bytes) -> bytes:
    """Return the file of a match, with some text put in."""
    return found.string[:offset] + text + found.string[offset:]


KINDS: dict[str, Callable[[Corpus], Iterator[Edit]]] = {
    "field renamed": fields,
    "property renamed": properties,
    "prop renamed": props,
    "keyword renamed": keywords,
    "constructor grown": constructors,
    "made async": made_async,
    "export removed": exports,
    "patched name gone": patches,
    "template name gone": template_names,
}


def member_edits(files: Files, count: int, chance: random.Random) -> Iterator[tuple[str, Edit]]:
    """Yield up to `count` edits of each kind."""
    corpus = Corpus(files)
    for kind, find in KINDS.items():
        edits = list({(edit.path, edit.name): edit for edit in find(corpus)}.values())
        for edit in chance.sample(edits, min(count, len(edits))):
            yield kind, edit
