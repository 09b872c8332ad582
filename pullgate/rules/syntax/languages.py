"""Which language a file is in, by its name or its `#!` line."""

import re

_SUFFIXES = {
    "python": "py pyi pyw",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts mts cts",
    "tsx": "tsx",
    "go": "go",
    "java": "java",
    "ruby": "rb rake gemspec ru",
    "rust": "rs",
    "shell": "sh bash zsh",
    "dockerfile": "dockerfile containerfile",
    "json": "json jsonc",
    "yaml": "yml yaml",
    "toml": "toml",
}
_BY_SUFFIX = {suffix: language for language, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_NAME = {"gemfile": "ruby", "rakefile": "ruby", "pipfile": "toml"}
_BY_INTERPRETER = {b"python": "python", b"node": "javascript", b"ruby": "ruby"}
_SHEBANG = re.compile(rb"#![^\n]{0,80}?[/ ](python|node|ruby|bash|dash|zsh|sh)[\d.]*\s")
_WORKFLOW = re.compile(r"(?:^|/)(?:\.github/workflows/[^/]+|action)\.ya?ml$")
_DOCKERFILE = re.compile(r"(?:docker|container)file(?:$|[.-](?!.*(?:ignore|md|txt|j2|in|tmpl|template)$))")


def language_of(path: str, first_bytes: bytes) -> str | None:
    if _WORKFLOW.search(path):
        return "workflow"
    name = path.rpartition("/")[2].lower()
    _, dot, suffix = name.rpartition(".")
    if dot and suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    if _DOCKERFILE.match(name):
        return "dockerfile"
    if not dot and (shebang := _SHEBANG.match(first_bytes)):
        return _BY_INTERPRETER.get(shebang[1], "shell")
    return _BY_NAME.get(name)
