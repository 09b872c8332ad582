"""`broken-reference` blocks no code that never runs, or that runs only in another tree."""

import pytest

from tests.analysis.references.cases import findings, places
from tests.support.analysis import review

SERVER = "== app/__init__.py\n== app/server.py\nclass Server:\n    def __init__(self): ...\n"
HEADER = "import proto\nfrom app import server\n"


@pytest.mark.parametrize(
    "code",
    [
        "def f():\n    proto = server.Server()\n    tool: proto.types.Tool = 1\n    return proto, tool",
        "def f():\n    tool: proto.types.Tool = 1\n    proto = server.Server()\n    return proto, tool",
        "def f(a):\n    if a:\n        proto = 1\n        return proto\n    tool: proto.Tool = 1",
        "def f():\n    proto = server.Server()\n    def g(tool: proto.Tool) -> proto.Tool: ...\n    return g",
        "def f():\n    tool: Tool = 1\n    return tool",
    ],
)
def test_an_annotation_reads_no_variable(code):
    old = {"app/__init__.py": "", "app/server.py": "class Server:\n    def __init__(self): ...\n"}
    report = review(old | {"app/new.py": f"{HEADER}{code}\n"}, old)
    assert [each.message for each in report.findings if each.severity != "info"] == []


@pytest.mark.parametrize(
    "code",
    ["def f():\n    a: server.Gone = 1", "def f(a: list[server.Gone]): ...", "def f() -> server.Gone: ..."],
)
def test_a_missing_name_in_an_annotation_is_a_warning(code):
    (finding,) = findings(SERVER, added=f"== app/new.py\n{HEADER}{code}\n")
    assert (finding.severity, finding.message) == ("warning", "`app/server.py` has no `Gone`.")


def with_build_step(path, text, specifier="./engine/run.js"):
    return findings(f"== {path}\n{text}\n", added=f'== tools/probe/main.js\nimport "{specifier}";\n')


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Dockerfile", "COPY tools/probe/main.js /opt/upstream/"),
        ("Dockerfile", "COPY tools/probe/ /opt/upstream/src/"),
        ("Dockerfile", "COPY \\\n  tools/probe/main.js \\\n  /opt/"),
        ("tools/probe/build.sh", 'cp "$HERE/main.js" "$CHECKOUT/src/"'),
        ("tools/probe/build.sh", 'cp "$here/main.js" "$checkout/src/"'),
        ("build.sh", 'PROBE=tools/probe/main.js\ngit clone "$URL" up\ncp "$PROBE" up/'),
        ("Makefile", "all:\n\tcp upstream/run.js out/engine/"),
        (".github/workflows/ci.yml", "      - run: cp -r tools/probe/* upstream/src"),
        ("compose.yml", "    volumes:\n      - ./tools/probe/main.js:/srv/main.js"),
        ("scripts/pack.py", 'shutil.copy(ROOT / "tools" / "probe" / "main.js", checkout)'),
        (
            "webpack.config.js",
            'new CopyPlugin({ patterns: [\n  { from: "tools/probe/main.js", to: "x" },\n]})',
        ),
    ],
)
def test_a_script_that_a_build_copies_may_import_what_is_there(path, text):
    assert with_build_step(path, text) == ()


def test_a_copied_folder_may_import_from_outside_itself():
    assert with_build_step("Dockerfile", "COPY tools/probe /app", "../engine.js") == ()


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("Dockerfile", "COPY . /app\nCMD node tools/probe/main.js"),
        ("Dockerfile", "COPY tools/ /srv/app/tools/"),
        ("Dockerfile", "COPY tools/probe /app"),
        ("build.sh", "cp other/main.js out/\nnode tools/probe/main.js"),
        ("README.md", "cp tools/probe/main.js out/"),
    ],
)
def test_a_copy_that_changes_nothing_for_the_import_is_no_excuse(path, text):
    assert places(with_build_step(path, text)) == ["error tools/probe/main.js:1"]
