"""Decides a file's role in its repository. Every rule asks here, and none guesses from a path on its own.

`kinds` gives the roles that earn a file gentler treatment, and the `is_…` functions answer the usual
questions about them. A role rests on whole path segments, the file's language and its neighbours. A wrong
role switches rules off, so a file in doubt is product code. The names are in `path_names.py`.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from pullgate.analysis import path_names as names
from pullgate.analysis.path_names import Kind as Kind

Exists = Callable[[str], bool]
"""Tells whether the repository has a file at a path."""

_MIGRATION = re.compile(
    r"""
      (?:^|/) (?: [\w-]* [Mm]igrations? | migrate | drizzle | db/changelog ) / (?: [^/]+ / )?  # a folder
      (?: [Vvm] | Version | Migration )? \d [^/]*                                      # a versioned name
      (?: / (?: migration | up ) \.sql )? $ (?<! \.Designer\.cs )
    | (?:^|/) V \d [\d._]* __ [^/]+ \.sql $                                          # Flyway, in any folder
    | (?:^|/) (?: alembic | migrations? ) / versions / (?! __init__ ) [^/]+ \.py $
    """,
    re.VERBOSE,
)


def kinds(path: str, exists: Exists | None = None) -> frozenset[Kind]:
    """Return every role that the file has. Product code, its configuration and workflows have none.

    `exists` settles the folder names that only a neighbour can, such as `vendor/` beside a `go.mod`. A
    rule finds the answer with neighbours ready in `FileText.kinds` and `Source.kinds`.
    """
    found, needs_neighbours = _kinds_without_neighbours(path)
    if exists is not None and needs_neighbours:
        return _kinds(path, exists)
    return found


def is_product(path: str, exists: Exists | None = None) -> bool:
    """Tell whether the file ships or runs for real, as opposed to testing, showing or measuring what does."""
    return kinds(path, exists) <= {"script"}


def is_test(path: str) -> bool:
    """Tell whether the file is a test, or data for one."""
    return not kinds(path).isdisjoint(("test", "fixture"))


def is_fixture(path: str) -> bool:
    """Tell whether the file is a test's input or expected output."""
    return "fixture" in kinds(path)


def is_docs(path: str) -> bool:
    """Tell whether the file is documentation."""
    return "docs" in kinds(path)


def is_handwritten(path: str, exists: Exists | None = None) -> bool:
    """Tell whether the project's own people wrote the file: it is not vendored, generated or a lock file."""
    return kinds(path, exists).isdisjoint(("vendored", "generated", "lock"))


def is_workflow(path: str) -> bool:
    """Tell whether GitHub Actions runs the file, which it does whatever the file is called."""
    return names.WORKFLOW.fullmatch(path) is not None


def is_migration(path: str) -> bool:
    """Tell whether the file is a program or SQL, with a version, in a folder of database migrations."""
    return (is_source(path) or suffix(path) == "sql") and _MIGRATION.search(path) is not None


def is_tooling(path: str) -> bool:
    """Tell whether the file builds, releases or maintains the project, with input from its developers."""
    return "script" in kinds(path) or names.TOOLING.search(path) is not None


def is_not_deployed(path: str) -> bool:
    """Tell whether the file holds settings for a developer's machine or for CI, or is a translation."""
    return names.NOT_DEPLOYED.search(path) is not None


def may_be_fragment(path: str, content: bytes) -> bool:
    """Tell whether the file is not meant to parse as it stands: a template, a snippet or a bad sample."""
    if is_workflow(path):
        return False
    if names.FRAGMENT.search(path):
        return True
    if names.TEMPLATE_FOLDER.search(path) and (not is_source(path) or names.TEMPLATE_GAP.search(content)):
        return True
    # `app/templates.py` is a module about templates, while `stack-template.yml` may be one.
    if names.TEMPLATE.search(path) and not is_source(path) and names.TEMPLATE_GAP.search(content):
        return True
    is_test_itself = is_source(path) and "test" in kinds(file_name(path))
    return not is_product(path) and not is_test_itself and names.BAD_SAMPLE.search(path) is not None


def may_be_copied_library(path: str) -> bool:
    """Tell whether the file sits where web pages keep other people's scripts beside their own."""
    return names.COPIED_LIBRARY.search(path) is not None


def is_code(path: str) -> bool:
    """Tell whether the file is source in a widely used general-purpose language."""
    return suffix(path) in names.CODE_SUFFIXES


def is_source(path: str) -> bool:
    """Tell whether the file is a program in any language, shell scripts and SQL included."""
    return is_code(path) or suffix(path) in names.OTHER_SOURCE_SUFFIXES


def file_name(path: str) -> str:
    """Return the last segment of the path."""
    return path.rpartition("/")[2]


def suffix(path: str) -> str:
    """Return the extension in lower case, without its dot, or an empty string if there is none."""
    _, dot, extension = file_name(path).rpartition(".")
    return extension.lower() if dot else ""


@lru_cache(maxsize=8192)
def _kinds_without_neighbours(path: str) -> tuple[frozenset[Kind], bool]:
    """Return the roles that the file would have if it were alone, and whether neighbours may change them."""
    asked_for = []

    def exists(other: str) -> bool:
        asked_for.append(other)
        return other == path

    found = _kinds(path, exists)
    return found, bool(asked_for)


def _kinds(path: str, exists: Exists) -> frozenset[Kind]:
    if is_workflow(path):
        return frozenset()
    found = set(_kinds_of_name(path))
    outer: set[Kind] = set()
    for parent, folder in _folders(path):
        kind = _kind_of_folder(path, parent, folder, outer, exists)
        if kind:
            outer.add(kind)
    return frozenset(found | outer)


def _kinds_of_name(path: str) -> Iterator[Kind]:
    name = file_name(path)
    # Maven and Gradle ship all of `src/main`, so `SpeedTest.java` there is no test.
    is_shipped = "/src/main/" in f"/{path}"
    for kind, pattern in names.FILE_NAMES.items():
        if pattern.search(name) and not (kind == "test" and is_shipped):
            yield kind
    is_product_module = is_source(path) and names.SOURCE_ROOT.search(path)
    if names.EXAMPLE_PREFIX.search(name) and not is_product_module:
        yield "example"
    for kind, pattern in names.WHOLE_PATHS.items():
        if pattern.search(path):
            yield kind


def _folders(path: str) -> Iterator[tuple[str, str]]:
    """Yield each folder's parent (empty, or ending in a slash) and name, from the top down."""
    parent = ""
    route = names.ROUTE_FILE.fullmatch(path)
    for folder in (route[1] if route else path).split("/")[:-1]:
        # In `src/main/java/com/example`, the remaining folders spell a package's name.
        if parent and folder in names.PACKAGE_ROOTS:
            return
        yield parent, folder
        parent += f"{folder}/"


def _kind_of_folder(path: str, parent: str, folder: str, outer: set[Kind], exists: Exists) -> Kind | None:
    """Return the role that one folder gives the file. `outer` holds the roles of the folders above it."""
    name = folder.lower()
    kind = _kind_at_any_depth(folder)
    # Below `src/`, `code-samples` is as likely to be the product's subject.
    if kind and not (kind == "example" and names.SOURCE_ROOT.search(parent)):
        return kind
    if name in ("vendor", "vendors"):
        return "vendored" if _is_vendor_folder(parent, folder, exists) else None
    if folder == "Pods" and exists(f"{parent}Podfile"):
        return "vendored"
    if name in names.FOLDERS_AMONG_TESTS and "test" in outer:
        return "fixture"
    if name in names.FOLDERS_OF_DATA and not is_source(path):
        return names.FOLDERS_OF_DATA[name]
    if name in names.FOLDERS_OUTSIDE_SOURCE and not names.SOURCE_ROOT.search(parent):
        return names.FOLDERS_OUTSIDE_SOURCE[name]
    if name in names.FOLDERS_AT_TOP and (outer or _is_project_top(parent, exists)):
        return None if _is_django_app(f"{parent}{folder}/", exists) else names.FOLDERS_AT_TOP[name]
    return None


@lru_cache(maxsize=1024)
def _kind_at_any_depth(folder: str) -> Kind | None:
    if folder.lower() in names.FOLDERS_ANYWHERE:
        return names.FOLDERS_ANYWHERE[folder.lower()]
    for kind, pattern in names.COMPOUND_FOLDERS.items():
        if pattern.fullmatch(folder):
            return kind
    return None


def _is_project_top(folder: str, exists: Exists) -> bool:
    """Tell whether the folder is the top of the repository, or of one project among several in it."""
    if names.PROJECT_TOP.fullmatch(folder):
        return True
    return any(exists(folder + manifest) for manifest in names.MANIFESTS)


def _is_vendor_folder(parent: str, folder: str, exists: Exists) -> bool:
    """Tell copied libraries from a shop's own code about its vendors."""
    if names.ASSET_ROOT.search(parent):
        return True
    if folder.lower() != "vendor" or _is_django_app(f"{parent}{folder}/", exists):
        return False
    return _is_project_top(parent, exists)


def _is_django_app(folder: str, exists: Exists) -> bool:
    """Django keeps its apps at the top of a project, named after their subject: `samples`, `vendor`."""
    return any(exists(folder + module) for module in ("apps.py", "models.py", "views.py"))
