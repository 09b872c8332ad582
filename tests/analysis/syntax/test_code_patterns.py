import pytest

from pullgate.analysis.config import Config, RuleConfig
from tests.support.analysis import found, review

FETCH = "await fetch(\n  url,\n);\n"


def own_review(new, old=None, *, language="typescript", match="fetch($$$ARGS)", patch_only=False, **tuning):
    config = Config(rules={"own": RuleConfig(language=language, match=match, **tuning)})
    return review(new, old, config=config, only=["custom"], patch_only=patch_only)


@pytest.mark.parametrize(
    ("language", "match", "path", "text"),
    [
        ("typescript", "fetch($$$ARGS)", "a.ts", "// fetch(a)\nfetch(\n  a, b);\nrun('fetch(a)');\n"),
        ("typescript", "fetch($$$ARGS)", "a.tsx", "// é\r\nconst a = <p>{fetch()}</p>;\r\n"),
        ("typescript", "fetch($$$ARGS)", "a.vue", '<script lang="ts">\nfetch(a);\n</script>\n'),
        ("python", "open($A)", "a.ipynb", '{"cells": [{"cell_type": "code", "source": [\n"open(a)"]}]}\n'),
        ("go", "fmt.Println($A)", "a.go", "package a\nfunc f() { fmt.Println(1) }\n"),
        ("c", "free($A)", "a.c", "void f() {\n  free(a);\n}\n"),
        ("php", "$A->query($$$B)", "a.php", "<?php\n$db->query($sql);\n"),
        ("shell", "rm -rf $$$A", "a.sh", "cd /\nrm -rf $dir\n"),
        ("hcl", "acl = $A", "a.tf", 'a "b" {\n  acl = "x"\n}\n'),
        ("yaml", "runs-on: $A", ".github/workflows/a.yml", "a:\n  runs-on: x\n"),
    ],
)
def test_a_code_pattern_matches_code_at_its_line(language, match, path, text):
    assert found(own_review({path: text}, language=language, match=match)) == [("own", path, 2)]


def test_a_rule_has_its_own_message_severity_and_paths():
    files = {"src/a.ts": FETCH, "lib/a.ts": FETCH, "src/a.js": FETCH}
    report = own_review(files, message="Use the client.", severity="error", paths=("src/**",))
    assert found(report) == [("own", "src/a.ts", 1)]
    assert (report.verdict, report.findings[0].message) == ("needs-changes", "Use the client.")


@pytest.mark.parametrize(
    ("new", "lines"),
    [
        ("await fetch(url)\n", []),
        (FETCH.replace("url", "other"), []),
        (FETCH + "save();\n", []),
        (FETCH + "save();\n" + FETCH, [5]),
    ],
)
def test_only_what_the_change_brings_in_is_reported(new, lines):
    assert [finding.line for finding in own_review({"a.ts": new}, {"a.ts": FETCH}).findings] == lines


def test_a_patch_that_adds_a_file_is_enough():
    assert found(own_review({"a.ts": FETCH}, patch_only=True)) == [("own", "a.ts", 1)]


def test_a_pattern_that_cannot_run_is_an_error_that_names_its_rule():
    report = own_review({"a.ts": FETCH, "a.py": "x = 1\n"}, match="a(); b();")
    assert report.verdict == "error"
    reasons = {file.path: file.reason for file in report.files if file.coverage == "unread"}
    assert reasons == {"a.ts": "the `match` of the rule own is not one valid piece of TypeScript"}


@pytest.mark.parametrize(
    ("language", "path", "match"),
    [
        ("typescript", "a.ts", "fetch($$$ARGS"),
        ("typescript", "a.ts", "fetch(...)"),
        ("typescript", "a.tsx", "if ($A"),
        ("python", "a.py", "$A && $B"),
        ("go", "a.go", "fmt.Println($A"),
    ],
)
def test_a_pattern_that_can_match_nothing_is_an_error(language, path, match):
    report = own_review({path: "x\n"}, language=language, match=match)
    assert report.verdict == "error"
    assert "the `match` of the rule own is not one valid piece" in report.files[0].reason


@pytest.mark.parametrize(
    ("language", "path", "match"),
    [
        ("typescript", "a.ts", "try { $$$ } catch ($E) {}"),
        ("tsx", "a.tsx", "<img $$$ />"),
        ("python", "a.py", "@cache"),
        ("go", "a.go", "interface{}"),
        ("csharp", "a.cs", "$A.Result"),
        ("rust", "a.rs", "$A.unwrap()"),
        ("php", "a.php", "dd($$$A)"),
    ],
)
def test_a_valid_pattern_may_find_nothing(language, path, match):
    assert own_review({path: "x\n"}, language=language, match=match).files[0].coverage == "full"


def test_an_edited_file_of_which_only_a_patch_is_known_says_so():
    (file,) = own_review({"a.ts": FETCH}, {"a.ts": "save();\n"}, patch_only=True).files
    assert (file.coverage, file.reason) == ("text", "only its patch is known, not the whole file")
