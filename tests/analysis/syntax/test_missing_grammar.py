"""A broken installation is named as such, and is not blamed on the file."""

from msgspec.structs import replace

from pullgate.analysis.languages import registry
from pullgate.analysis.syntax.introduced import review_files
from pullgate.analysis.syntax.job import Job


def test_a_missing_grammar_is_named(monkeypatch):
    languages = registry.all_languages()
    monkeypatch.setitem(languages, "absent", replace(languages["go"], grammar="tree_sitter_absent:language"))
    job = Job("a.go", "absent", b"package a\nfunc f() {\n", None, None)
    (outcome,) = review_files("absent", [job], frozenset({"broken-syntax"}))
    assert "lacks a working `tree_sitter_absent`" in outcome.degraded
