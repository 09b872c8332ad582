"""Holds one folder for each language that is parsed.

To add a language, add its grammar's wheel to `pyproject.toml` and a folder here, which is found by itself.
It needs only the first two of these files:

- `__init__.py` declares `LANGUAGES`: the names, the suffixes and the grammar.
- `checks.py` defines `check(source)`, which yields the matches of the language's own checks.
- `shapes.py` names the grammar's node types, for the checks that all languages share.
- `lowering.py` and `sinks.py` give the language to the data flow engine.
- `references.py`, `imports.py` and `inheritance.py` give it to the index of references.

A check names the text that wakes it (`on_call`, `on_word` or `on_pattern`), and gets the syntax node that
stands there. That text is in the standard layout of `syntax/layout/`, however the file was written. A
common pattern needs a gate (`where`) that looks at the text alone, since the tree costs far more.
A check reports all that it finds in one version of a file; `syntax/introduced.py` compares
the versions, and `syntax/judgement.py` weighs the place. For Python, first look for a code of ruff's to add
to `bug_codes.py`. A check that reads the same in every language belongs in `syntax/structure/`. Its cases go
in `tests/analysis/languages/bug_cases/`.
"""
