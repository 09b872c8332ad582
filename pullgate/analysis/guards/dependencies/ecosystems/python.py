"""Describes Python's packaging: pip, uv, Poetry, PDM and Pipenv."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from pullgate.analysis.guards.dependencies.ecosystem import Dependency, Ecosystem, Import, Manifest
from pullgate.analysis.guards.dependencies.ecosystems.python_needs import NEEDS

if TYPE_CHECKING:
    from tree_sitter import Node

_REQUIREMENT = re.compile(
    r"""
    \s* (?P<name> [A-Za-z0-9][\w.-]* ) \s* (?: \[ [^\]]* \] )? \s*
    (?P<version> [(=~!<>@] [^;\#\\]* )? (?: [;\#\\] .* | \s+ -- .* )? $
    """,
    re.VERBOSE,
)
# Other versions of Python have these, and every environment has the installers.
_ALWAYS_THERE = """
    annotationlib compression distutils imp asyncore asynchat cgi cgitb imghdr telnetlib lib2to3 audioop pipes
    __main__ _typeshed pip setuptools pkg_resources wheel
"""
_STANDARD = sys.stdlib_module_names | frozenset(_ALWAYS_THERE.split())
# The distributions whose names don't hold the name of the module that they install.
_DISTRIBUTIONS = {
    "PIL": "pillow",
    "cv2": "opencv",
    "sklearn": "scikit-learn",
    "skimage": "scikit-image",
    "bs4": "beautifulsoup4",
    "fitz": "pymupdf",
    "Crypto": "pycryptodome",
    "Cryptodome": "pycryptodomex",
    "MySQLdb": "mysqlclient",
    "bson": "pymongo",
    "gridfs": "pymongo",
    "gi": "pygobject",
    "google": "protobuf",
    "googleapiclient": "google-api-python-client",
    "mpl_toolkits": "matplotlib",
    "pythoncom": "pywin32",
    "pywintypes": "pywin32",
    "corsheaders": "django-cors-headers",
    "AppKit": "pyobjc",
    "Foundation": "pyobjc",
    "Quartz": "pyobjc",
    "blib2to3": "black",
    "ffmpeg": "ffmpeg-python",
}
_COMMON = """
    aiohttp alembic anthropic attrs beautifulsoup4 black boto3 botocore celery certifi cffi click colorama
    coverage cryptography django fastapi flake8 flask gunicorn httpx isort jinja2 jsonschema langchain lxml
    markdown markupsafe matplotlib mypy numpy openai opencv-python packaging pandas paramiko pillow playwright
    protobuf psutil psycopg2 pydantic pygments pyjwt pymongo pytest python-dateutil python-dotenv pytz pyyaml
    redis requests rich scikit-learn scipy scrapy selenium setuptools sqlalchemy starlette tensorflow torch
    tqdm transformers typer typing-extensions urllib3 uvicorn werkzeug
    cattrs httpie scapy grequests unicorn hiredis pylint pyaml pytest-cov pytest-env
"""


def _normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _read_manifest(file_name: str, text: str) -> Manifest:
    if file_name in ("setup.py", "setup.cfg"):
        return _read_setup_file(file_name, text)
    if file_name not in ("pyproject.toml", "Pipfile"):
        return Manifest(dependencies=tuple(_requirements(text.splitlines())))
    import tomli

    document = tomli.loads(text)
    if file_name == "Pipfile":
        # Pipenv itself writes `*` for a package without a version, and its lock file pins it.
        tables = [document.get("packages", {}), document.get("dev-packages", {})]
        entries = [
            Dependency(each.name, each.version.strip("*")) for table in tables for each in _table(table)
        ]
        return Manifest(dependencies=tuple(entries))

    project, tools = document.get("project", {}), document.get("tool", {})
    poetry = tools.get("poetry", {})
    lists = [project.get("dependencies", ()), tools.get("uv", {}).get("dev-dependencies", ())]
    lists += project.get("optional-dependencies", {}).values()
    lists += document.get("dependency-groups", {}).values()
    lists += tools.get("pdm", {}).get("dev-dependencies", {}).values()
    tables = [poetry.get("dependencies", {}), poetry.get("dev-dependencies", {})]
    tables += [group.get("dependencies", {}) for group in poetry.get("group", {}).values()]
    dependencies = [each for listed in lists for each in _requirements(listed)]
    dependencies += [each for table in tables for each in _table(table)]
    return Manifest(project.get("name") or poetry.get("name", ""), tuple(dependencies))


def _read_setup_file(file_name: str, text: str) -> Manifest:
    """Take the requirements that setuptools' files list in place. A program may compute more."""
    if file_name == "setup.py":
        lists = re.findall(r"(?s)(?:_requires?|REQUIRE\w*)\s*=\s*[\[{(](.*?)[\]})]\s*,?\s*\n\s*[\w)]", text)
        strings = re.findall(r"""["']([^"'\n]+)["'](\s*:)?""", "\n".join(lists))
        lines = [string for string, is_key in strings if not is_key]
    else:
        lines = "".join(re.findall(r"(?m)^install_requires\s*=(.*\n(?:[ \t].*\n?)*)", text)).splitlines()
    return Manifest(dependencies=tuple(_requirements(lines)))


def _requirements(lines: Iterable[object]) -> Iterator[Dependency]:
    for line in lines:
        match = _REQUIREMENT.match(line.rstrip()) if isinstance(line, str) else None
        if match:
            yield Dependency(match["name"], (match["version"] or "").strip())


def _table(entries: Mapping[str, Any]) -> Iterator[Dependency]:
    for name, entry in entries.items():
        if isinstance(entry, dict):
            yield Dependency(name, entry.get("version", ""), is_local="path" in entry)
        elif name != "python":
            yield Dependency(name, entry if isinstance(entry, str) else "")


def _find_imports(root: "Node") -> Iterator[Import]:
    """Yield the imports that always run. One under `try` or `if` may well be optional."""
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in ("import_statement", "import_from_statement"):
            field = "name" if node.type == "import_statement" else "module_name"
            for module in node.children_by_field_name(field):
                name = re.split(r"[.\s]", (module.text or b"").decode())[0]
                if name and name not in _STANDARD:
                    yield Import(name, node.start_point.row + 1)
        elif node.type in ("module", "block") or node.type.endswith("_definition"):
            waiting += node.named_children


def _provides(package: str, module: str) -> bool:
    """Compare loosely, since `python-dateutil` installs `dateutil` and `google-auth` installs `google`."""
    package_letters, module_letters = (_normalize(name).replace("-", "") for name in (package, module))
    if module_letters in package_letters or _normalize(module).startswith(f"{_normalize(package)}-"):
        return True
    if module.startswith("win32"):
        return "pywin32" in package_letters
    return module in _DISTRIBUTIONS and _normalize(package).startswith(_DISTRIBUTIONS[module])


ECOSYSTEM = Ecosystem(
    lock_names={
        "pyproject.toml": ("uv.lock", "poetry.lock", "pdm.lock"),
        "Pipfile": ("Pipfile.lock",),
        "requirements.in": ("requirements.txt",),
    },
    import_hint=re.compile(rb"^[ \t]*(?:from|import)[ \t]+([\w.]+(?: as \w+)?,.*|\w+)", re.MULTILINE),
    built_in=_STANDARD,
    read_manifest=_read_manifest,
    find_imports=_find_imports,
    provides=_provides,
    locked_name=re.compile(r'^name = "([^"]+)"|^ {8}"([\w.-]+)": \{|^([\w.-]+)(?:\[.*\])?==', re.MULTILINE),
    common_packages=frozenset(_COMMON.split()),
    normalize=_normalize,
    well_known_needs=NEEDS,
)
