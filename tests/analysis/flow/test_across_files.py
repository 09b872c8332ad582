"""A request is followed into other files, and the comment goes where the change opened the way."""

import pytest

from pullgate.analysis.flow import linking
from tests.support.analysis import review

VIEW = """from flask import request
from shop.files import load

def show():
    return load(NAME)
"""
FILES = """import os

def load(name):
    name = os.path.basename(name)
    return open("/srv/" + name).read()
"""
OPEN_FILES = FILES.replace("    name = os.path.basename(name)\n", "")
ASKED = VIEW.replace("NAME", 'request.args["name"]')
FIXED = VIEW.replace("NAME", '"index.html"')


def shop(view, files):
    return {"shop/__init__.py": "", "shop/views.py": view, "shop/files.py": files}


def holes(new, old=None):
    findings = review(new, old, only=["security"]).findings
    return [(each.rule, each.path, each.line) for each in findings if each.severity != "info"]


def test_a_new_flow_is_reported_once_at_its_sink_with_the_whole_trace():
    [finding] = review(shop(ASKED, OPEN_FILES), only=["security"]).findings
    assert (finding.rule, finding.path, finding.line) == ("path-traversal", "shop/files.py", 4)
    assert [(step.path, step.line) for step in finding.related] == [
        ("shop/views.py", 5),
        ("shop/files.py", 4),
    ]
    assert finding.confidence == "high"


def test_a_change_to_the_caller_alone_is_reported_there():
    assert holes(shop(ASKED, OPEN_FILES), shop(FIXED, OPEN_FILES)) == [("path-traversal", "shop/views.py", 5)]


def test_removing_the_callees_sanitizer_is_reported_there():
    assert holes(shop(ASKED, OPEN_FILES), shop(ASKED, FILES)) == [("path-traversal", "shop/files.py", 4)]


def test_a_sanitizer_in_the_callee_and_an_old_hole_draw_nothing():
    assert holes(shop(ASKED, FILES)) == []
    edited = ASKED.replace("return load(", "return  load(") + "    # Done.\n"
    assert holes(shop(edited, OPEN_FILES), shop(ASKED, OPEN_FILES)) == []


def test_a_linters_old_comment_at_the_sink_holds():
    files = OPEN_FILES.replace(".read()", ".read()  # nosec")
    assert holes(shop(ASKED, files), shop(FIXED, files)) == []


def test_a_source_in_another_file_is_followed_back():
    inputs = 'from flask import request\n\ndef target():\n    return request.args["url"]\n'
    fetch = "import requests\nfrom . import inputs\n\ndef fetch():\n    requests.get(inputs.target())\n"
    old = {"shop/__init__.py": "", "shop/inputs.py": inputs}
    assert holes(old | {"shop/fetch.py": fetch}, old) == [("request-forgery", "shop/fetch.py", 5)]


def test_a_changed_sink_is_joined_to_a_request_two_files_away():
    old = shop(ASKED.replace("shop.files import load", "shop.pages import page as load"), FILES)
    old["shop/pages.py"] = "from .files import load\n\ndef page(title):\n    return load(title + '.html')\n"
    assert holes(old | {"shop/files.py": OPEN_FILES}, old) == [("path-traversal", "shop/files.py", 4)]


@pytest.mark.parametrize(
    ("binding", "call", "export"),
    [
        ('import { load } from "./files";', "load", "export { load };"),
        ('import read from "./files";', "read", "export default load;"),
        ('import * as files from "./files.js";', "files.get", "export { load as get };"),
        ('const { load } = require("./files");', "load", "module.exports = { load };"),
        ('const files = require("./files");', "files.load", "exports.load = load;"),
        ('const load = require("./files");', "load", "module.exports = load;"),
        ('import { load } from "./index";', "load", "export { load };"),
        ('import { Files } from "./files";', "new Files().get", "export class Files { get(a) { load(a); } }"),
    ],
)
def test_every_kind_of_javascript_import_is_followed(binding, call, export):
    old = {
        "src/index.js": 'export { load } from "./files";\n',
        "src/files.js": f'const fs = require("fs");\nconst load = (at) => fs.readFileSync(at);\n{export}\n',
    }
    route = f'{binding}\napp.get("/", (req, res) => {call}(req.query.name));\n'
    assert holes(old | {"src/app.js": route}, old) == [("path-traversal", "src/app.js", 2)]


def test_an_injected_service_is_known_by_its_type():
    service = (
        'import { execSync } from "child_process";\nexport class Net {\n  ping(to) { execSync(to); }\n}\n'
    )
    controller = """import { Net } from "./net";
export class Pings {
  constructor(private readonly net: Net) {}
  ping(@Query("host") host: string) { return this.net.ping(host); }
}
"""
    old = {"src/net.ts": service}
    assert holes(old | {"src/pings.ts": controller}, old) == [("shell-injection", "src/pings.ts", 4)]


def test_dropping_a_call_of_another_files_check_opens_the_way():
    check = 'def inside(name):\n    if ".." in name:\n        raise ValueError(name)\n'
    checked = "from .checks import inside\n" + OPEN_FILES.replace(
        "    return", "    inside(name)\n    return"
    )
    old = shop(ASKED, checked) | {"shop/checks.py": check}
    new = old | {"shop/files.py": checked.replace("    inside(name)\n", "")}
    assert holes(old) == []
    assert holes(new, old) == [("path-traversal", "shop/files.py", 5)]


def test_dropping_the_callers_sanitizer_is_reported_there():
    safe = "import os\n" + ASKED.replace('request.args["name"]', 'os.path.basename(request.args["name"])')
    new = shop("import os\n" + ASKED, OPEN_FILES)
    assert holes(new, shop(safe, OPEN_FILES)) == [("path-traversal", "shop/views.py", 6)]


def test_a_new_sink_is_joined_to_an_unchanged_controller_in_another_language():
    controller = (
        "class Files {\n  private FileStore store;\n"
        "  void show(@RequestParam String name) { store.read(name); }\n}\n"
    )
    store = "class FileStore {\n  void read(String name) { BODY }\n}\n"
    old = {"src/Files.java": controller, "src/FileStore.java": store.replace("BODY", "")}
    new = old | {"src/FileStore.java": store.replace("BODY", "new FileReader(name);")}
    assert holes(new, old) == [("path-traversal", "src/FileStore.java", 2)]


def test_the_report_says_when_a_limit_stops_the_following(monkeypatch):
    monkeypatch.setattr(linking, "MAX_RUNS", 1)
    (note,) = review(shop(ASKED, OPEN_FILES), only=["security"]).notes
    assert "following values between files stops" in note


def test_another_files_check_closes_what_looks_open_in_one_file():
    view = "from flask import request\nfrom .rules import known\n\ndef show():\n"
    view += '    if known(request.args["name"]):\n        return open(request.args["name"])\n'
    rules = 'def known(name):\n    return name in ("a", "b")\n'
    assert holes(shop(view, "") | {"shop/rules.py": rules}) == []
    lax = rules.replace('name in ("a", "b")', "len(name) < 9")
    assert holes(shop(view, "") | {"shop/rules.py": lax}) == [("path-traversal", "shop/views.py", 6)]
