"""Finds the file of a Python module, without knowing the search path that the program runs with."""

import re
import sys
from functools import cached_property
from posixpath import basename, dirname, join

from msgspec.structs import replace

from pullgate.analysis.references.file_tree import FileTree, Location, folders_above, joined

_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt", "Pipfile", "manage.py")
_COMPILED_SUFFIXES = (".pyi", ".pyx", ".so", ".pyd", ".pyc", ".c", ".cpp", ".rs")
_TEMPLATE_SUFFIXES = (".in", ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", "-tpl", ".template", ".example")
_PROVIDES_MODULES = r"""(?x)
    sys\.modules (?: \[ .{0,200} \] \s* = (?!=) | \.setdefault | \.update )
    | __path__ (?: \s* \+?= | \.append | \.extend | \.insert )
"""


class Resolver:
    """Tries the folders that are likely to be on the search path, and then the others."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._required: dict[tuple[tuple[str, ...], str], bool] = {}
        self._projects: dict[str, bool] = {}
        self._holders_by_name: dict[str, set[str]] = {}

    def locate(self, importer: str, specifier: str) -> Location:
        """Say where a dotted name leads. A relative one begins with dots, as in the source."""
        name = specifier.lstrip(".")
        parts = name.split(".") if name else []
        if dots := len(specifier) - len(name):
            return self._locate_relative(joined(dirname(importer), "../" * (dots - 1) or "."), parts)
        if parts[0] in sys.stdlib_module_names:
            return Location()
        if self._is_required(importer, parts[0]):
            return self._locate_in_workspace(parts)

        first_miss = None
        for root, is_likely in self._roots(importer, parts[0]):
            if not is_likely and not self._exists(join(root, *parts)):
                continue
            location = self._find(root, parts)
            if location.path == importer and len(parts) == 1 and location.folder is None:
                # `redis.py` that imports `redis` means the library.
                continue
            if not is_likely or not self._is_own(root, parts) or self._has_rival(importer, root, parts):
                location = replace(location, is_certain=False)
            if not location.is_missing:
                return location
            first_miss = first_miss or location
        return first_miss or Location(is_missing=True, is_certain=False)

    def _locate_relative(self, package: str, parts: list[str]) -> Location:
        """Find a module of a package. A namespace package may have more portions in other projects."""
        location = self._find(package, parts)
        if location.is_missing and package and not self._is_package(package):
            name = basename(package)
            if any(
                self._exists(join(root, name, *parts))
                for root in self._holders(name)
                if self._is_installable(root)
            ):
                return replace(location, is_certain=False)
        return location

    def _locate_in_workspace(self, parts: list[str]) -> Location:
        """Find a declared dependency, if it is one of the repository's own projects."""
        for root in sorted(self._holders(parts[0])):
            if root and self._is_installable(root) and self._is_package(join(root, parts[0])):
                return replace(self._find(root, parts), is_certain=False)
        return Location()

    def _find(self, root: str, parts: list[str]) -> Location:
        """Look for a module below one folder."""
        stem = join(root, *parts)
        if self._tree.has_file(join(stem, "__init__.py")):
            return Location(join(stem, "__init__.py"), folder=stem)
        if parts and self._tree.has_file(f"{stem}.py"):
            return Location(f"{stem}.py")
        if self._tree.has_folder(stem):
            return Location(folder=stem)
        sources = _COMPILED_SUFFIXES + _TEMPLATE_SUFFIXES
        is_built = any(name.endswith(sources) for name in self._tree.names_beside(stem))
        # protoc's output is named after its input, and a module may register submodules, as `os.path` is.
        is_from_protoc = stem.endswith(("_pb2", "_pb2_grpc")) and self._has_protocol_buffers
        is_below_a_module = len(parts) > 1 and self._parent_provides_modules(stem)
        if is_built or is_from_protoc or is_below_a_module:
            return Location()
        return self._tree.absent([f"{stem}.py", f"{stem}/__init__.py"])

    def _parent_provides_modules(self, stem: str) -> bool:
        """Tell whether the module's parent registers submodules, or extends the folders that hold them."""
        parents = [f"{dirname(stem)}.py", f"{dirname(stem)}/__init__.py"]
        text = "".join(self._tree.texts(parents).values())
        return re.search(_PROVIDES_MODULES, text) is not None

    def _roots(self, importer: str, top: str) -> list[tuple[str, bool]]:
        """List the folders that hold `top`, the best first, and whether each is likely to be searched."""
        holders = self._holders(top)
        above = list(folders_above(importer))
        nearby = [root for folder in above for root in (folder, join(folder, "src")) if root in holders]
        likely = [root for root in nearby if not self._is_package(root) or self._is_project(root)]
        for root in sorted(holders):
            if self._is_installable(root) and self._is_package(join(root, top)):
                likely.append(root)
        # A plain folder yields to a package or module of the same name anywhere on the search path.
        likely.sort(key=lambda root: not self._is_regular(join(root, top)))
        # A script finds its neighbours, and a program may add any folder to `sys.path`.
        others = [root for root in sorted(holders) if not self._is_package(root)]
        unlikely = nearby + others if len(others) == 1 else nearby
        return [(root, root in likely) for root in dict.fromkeys(likely + unlikely)]

    def _is_own(self, root: str, parts: list[str]) -> bool:
        """Tell whether the import means the repository's package, and not a library of the same name."""
        top = join(root, parts[0])
        if self._is_regular(top):
            return True
        # Libraries share a plain folder's name, as `google` and `docker` do, but hardly its modules too.
        return len(parts) > 1 and self._is_regular(join(top, parts[1]))

    def _has_rival(self, importer: str, root: str, parts: list[str]) -> bool:
        """Tell whether another folder has such a module too, which the import may mean instead."""
        # pytest gives this name to each `conftest.py` in turn, and the last one that it loads keeps it.
        if parts == ["conftest"] and len(self._holders("conftest")) > 1:
            return True
        if dirname(importer) == root or importer.startswith(join(root, parts[0], "")):
            return False
        others = (each for each in self._holders(parts[0]) if each != root and not self._is_package(each))
        return any(self._is_regular(join(each, *parts)) for each in others)

    def _is_required(self, importer: str, top: str) -> bool:
        """Tell whether a project above the importer depends on a library of this name."""
        projects = tuple(filter(self._is_project, folders_above(importer)))
        if (projects, top) not in self._required:
            self._required[projects, top] = self._is_required_by(projects, top)
        return self._required[projects, top]

    def _is_required_by(self, projects: tuple[str, ...], top: str) -> bool:
        name = re.escape(top).replace("_", "[-_]")
        texts = self._tree.texts([join(each, file) for each in projects for file in _PROJECT_FILES])
        # Most imports name nothing that a project file mentions, and compiling the patterns is the slow part.
        if not any(top.lower() in text.lower().replace("-", "_") for text in texts.values()):
            return False
        if any(re.search(rf"""(?i)\bname\s*=\s*["']?{name}["'\n]""", text) for text in texts.values()):
            return False
        with_version = rf"""(?im)(?:^|["']){name}(?:\[[\w, -]*\])? ?(?:[=~!<>]=|[<>]|= ["'][\^~*\d])"""
        alone_on_its_line = rf"""(?im)^[ \t]*["']?{name}(?:\[[\w, -]*\])?["']?,?\r?$"""
        patterns = (with_version, alone_on_its_line)
        return any(re.search(pattern, text) for text in texts.values() for pattern in patterns)

    def _is_package(self, folder: str) -> bool:
        return self._tree.has_file(f"{folder}/__init__.py".lstrip("/"))

    def _is_regular(self, stem: str) -> bool:
        return self._is_package(stem) or self._tree.has_file(f"{stem}.py")

    def _exists(self, stem: str) -> bool:
        return self._tree.has_folder(stem) or self._tree.has_file(f"{stem}.py")

    def _is_installable(self, root: str) -> bool:
        return self._is_project(root) or self._is_project(root.removesuffix("src").rstrip("/"))

    def _is_project(self, folder: str) -> bool:
        if folder not in self._projects:
            self._projects[folder] = any(self._tree.has_file(f"{folder}/{name}") for name in _PROJECT_FILES)
        return not folder or self._projects[folder]

    @cached_property
    def _has_protocol_buffers(self) -> bool:
        return any(path.endswith(".proto") for path in self._tree.snapshot.files)

    def _holders(self, name: str) -> set[str]:
        """Return the folders that hold a module of this name, or such a folder with Python below it."""
        if name not in self._holders_by_name:
            listing = self._python_paths
            holders = self._holders_by_name[name] = set()
            for text in (f"/{name}/", f"/{name}.py\0"):
                position = listing.find(text)
                while position >= 0:
                    holders.add(listing[listing.rfind("\0", 0, position) + 2 : position])
                    position = listing.find(text, position + 1)
        return self._holders_by_name[name]

    @cached_property
    def _python_paths(self) -> str:
        """Return the paths as one text, which is far quicker to search for a few names than to index."""
        return "".join([f"\0/{path}" for path in self._tree.paths if path.endswith(".py")]) + "\0"
