"""An ignore comment covers its whole statement, and nothing beyond it."""

import pytest

from tests.support.analysis import found, review
from tests.support.tokens import token

TOKEN = token()
OURS = "pullgate: ignore[hardcoded-secret] revoked"


def secret_lines(path, layout, comment, **options):
    text = layout.replace("NOTE", comment).replace("TOKEN", TOKEN) + "\n"
    return [line for _, _, line in found(review({path: text}, only=["secrets"], **options))]


@pytest.mark.parametrize("comment", [OURS, "gitleaks:allow"])
@pytest.mark.parametrize(
    ("path", "layout"),
    [
        ("a.py", 'a = "TOKEN"  # NOTE'),
        ("a.py", '# NOTE\nconnect(\n    host,\n\n    options=[\n        "TOKEN",\n    ],\n)'),
        ("a.py", 'connect(  # NOTE\n    host,\n    "TOKEN",\n)'),
        ("a.py", 'connect(\n    host,\n    "TOKEN",\n)  # NOTE'),
        ("a.py", '# NOTE\nconnect(host,\n        "TOKEN")'),
        ("a.py", '# NOTE\na = """\nTOKEN\n"""'),
        ("a.py", 'a = """\nTOKEN\n"""  # NOTE'),
        ("a.py", 'a = """TOKEN\nmore"""  # NOTE'),
        ("a.py", 'connect(\n    "TOKEN",\n    host)  # NOTE'),
        ("a.js", '// NOTE\nconst a = {\n  b: {\n    c: "TOKEN",\n  },\n};'),
        ("a.js", '// NOTE\nclient\n  .to(host)\n  .with("TOKEN");'),
        ("a.go", 'func a() {\n\t// NOTE\n\treturn &Config{\n\t\tA: "TOKEN",\n\t}\n}'),
        ("a.sh", "# NOTE\ndeploy \\\n  --to prod \\\n  TOKEN"),
        ("a.yml", "# NOTE\na: >-\n  TOKEN"),
        ("a.yml", "a: # NOTE\n  TOKEN"),
    ],
)
def test_a_comment_covers_its_statement(path, layout, comment):
    assert secret_lines(path, layout, comment) == []
    assert len(secret_lines(path, layout, comment, trusted=False)) == 1


@pytest.mark.parametrize("comment", [OURS, "gitleaks:allow"])
@pytest.mark.parametrize(
    ("path", "layout"),
    [
        ("a.py", '# NOTE\nconnect(\n    host,\n)\na = "TOKEN"'),
        ("a.py", '# NOTE\ndef connect():\n    a = "TOKEN"'),
        ("a.py", 'connect(\n    host,  # NOTE\n    "TOKEN",\n)'),
        ("a.py", 'connect(\n    "TOKEN",\n    host()  # NOTE\n)'),
        ("a.py", 'a = """TOKEN"""\nb = """more"""  # NOTE'),
        ("a.py", 'a = ["NOTE", "TOKEN"]'),
        ("a.js", '// NOTE\nrun(() => {\n  a("TOKEN");\n});'),
        ("a.js", '// NOTE\nclass A{\n  a = "TOKEN";\n}'),
        ("a.rb", '# NOTE\nitems.each do |item|\n  a("TOKEN")\nend'),
        ("a.yml", "# NOTE\na:\n  b: TOKEN"),
    ],
)
def test_a_comment_covers_no_other_statement(path, layout, comment):
    assert len(secret_lines(path, layout, comment)) == 1


def test_gitleaks_comment_covers_only_secrets():
    assert found(review({"a.py": "eval(input())  # gitleaks:allow\n"})) == [("eval-usage", "a.py", 1)]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.go", "package a\n\n// #nosec G402\nvar c = &tls.Config{\n\tInsecureSkipVerify: true,\n}\n"),
        ("a.py", "import requests\n\nrequests.get(  # nosec\n    'a', timeout=5,\n    verify=False,\n)\n"),
        ("a.py", "import requests\n\nrequests.get(\n    'a', timeout=5,\n    verify=False,\n)  # nosec\n"),
    ],
)
def test_another_linters_comment_covers_its_statement(path, text):
    assert found(review({path: text})) == []
    assert [rule for rule, _, _ in found(review({path: text.replace("nosec", "note")}))] == [
        "tls-verification-off"
    ]
