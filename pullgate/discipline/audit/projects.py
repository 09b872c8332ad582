"""The projects in a repository: each one's ecosystem, and whether its dependencies are locked."""

import posixpath
import re
from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from pullgate.discipline.audit.tasks import MAX_FILES_OF_A_KIND
from pullgate.discipline.audit.tree import Tree, ancestors, beside, is_own

Ecosystem = Literal["node", "python", "rust", "go", "maven", "gradle", "php", "ruby", "dotnet"]


class Project(Struct, frozen=True):
    ecosystem: Ecosystem
    manifest: str
    lock: str | None
    """The file that fixes its dependencies' versions."""
    exemption: str | None
    """Why it needs no lock file."""

    @property
    def folder(self) -> str:
        return posixpath.dirname(self.manifest)


_LIBRARY, _NO_DEPENDENCIES = "a library", "no dependencies"
_GRADLE_PROGRAM = (
    r"""^\s*application\b|['".]application['")]|(?:id|plugin:)[ (]*['"]org\.springframework\.boot['"]"""
)
_GRADLE_SHARED = re.compile(r"build\.gradle|(?:gradle|buildSrc|build-logic)/")
_REQUIREMENTS = r"requirements[\w.-]*\.(?:txt|lock)"


def _says(tree: Tree, path: str, pattern: str) -> bool:
    return bool(re.search(pattern, tree.text(path), re.MULTILINE))


def _node(tree: Tree, manifest: str) -> str | None:
    package = tree.json(manifest)
    if not any(package.get(f"{kind}ependencies") for kind in ("d", "devD", "optionalD")):
        return _NO_DEPENDENCIES
    started = "start" in (package["scripts"] if isinstance(package.get("scripts"), dict) else ())
    published = package.keys() & {"exports", "files", "types", "module", "peerDependencies", "publishConfig"}
    unlocked = _says(tree, beside(manifest, ".npmrc"), r"^package-lock *= *false")
    is_library = published or (("main" in package or unlocked) and not started)
    return _LIBRARY if is_library and not package.get("private") else None


def _python(tree: Tree, manifest: str) -> str | None:
    if not manifest.endswith(("pyproject.toml", "setup.py")):
        return None if _says(tree, manifest, r"^[ \t]*[\w-]") else _NO_DEPENDENCIES
    declared = r"dependencies\]|dependencies *= *\[(?!\s*\])|\[dependency-groups|install_requires"
    if not _says(tree, manifest, declared) and beside(manifest, "requirements.txt") not in tree.paths:
        return _NO_DEPENDENCIES
    deployed = any(beside(manifest, name) in tree.paths for name in ("manage.py", "Procfile"))
    if deployed or _says(tree, manifest, r"Private ::|^package(?:-mode)? *= *false"):
        return None
    built = _says(tree, manifest, r"^\[build-system\]|\bsetup\(")
    program = (
        _says(tree, manifest, r"scripts\]|console_scripts") or beside(manifest, "Dockerfile") in tree.paths
    )
    return _LIBRARY if built and (not program or _says(tree, manifest, "classifiers")) else None


def _rust(tree: Tree, manifest: str) -> str | None:
    if not _says(tree, manifest, r"dependencies(?:\.[\w-]+)?\]\s*^[\w\"#]"):
        return _NO_DEPENDENCIES
    program = beside(manifest, "src/main.rs") in tree.paths or beside(manifest, "src/bin") in tree.folders
    return None if program or _says(tree, manifest, r"^\[\[bin\]\]") else _LIBRARY


def _go(tree: Tree, manifest: str) -> str | None:
    return None if _says(tree, manifest, r"^require\b") else _NO_DEPENDENCIES


def _gradle(tree: Tree, manifest: str) -> str | None:
    if not _says(tree, manifest, r"\bdependencies *\{"):
        return _NO_DEPENDENCIES
    library = r"java-library|maven[.-]publish|android\.library"
    # A module often gets its plugins from the root, or from scripts that all modules share.
    shared = [path for path in tree.named(r".+\.gradle(?:\.kts)?") if _GRADLE_SHARED.match(path)][:30]
    inherited = r"apply plugin: .maven-publish" if _says(tree, manifest, _GRADLE_PROGRAM) else library
    is_library = _says(tree, manifest, library) or any(_says(tree, path, inherited) for path in shared)
    return _LIBRARY if is_library else None


def _php(tree: Tree, manifest: str) -> str | None:
    if not _says(tree, manifest, r'"[\w.-]+/[\w.-]+" *:'):
        return _NO_DEPENDENCIES
    package = tree.json(manifest)
    kind = package.get("type") or ("library" if {"name", "autoload"} <= package.keys() else "project")
    return None if kind == "project" else _LIBRARY


def _ruby(tree: Tree, manifest: str) -> str | None:
    if any(posixpath.dirname(path) == posixpath.dirname(manifest) for path in tree.named(r".+\.gemspec")):
        return _LIBRARY
    return None if _says(tree, manifest, r"^[ \t]*gem\b") else _NO_DEPENDENCIES


def _dotnet(tree: Tree, manifest: str) -> str | None:
    if not _says(tree, manifest, "<PackageReference"):
        return _NO_DEPENDENCIES
    return None if _says(tree, manifest, r"<OutputType>(?:Win)?Exe|Sdk\.(?:Web|Worker)") else _LIBRARY


class _Kind(Struct, frozen=True):
    manifests: str
    locks: str
    exemption: Callable[[Tree, str], str | None]


_KINDS: dict[Ecosystem, _Kind] = {
    "node": _Kind(
        r"package\.json",
        "pnpm-lock.yaml yarn.lock bun.lock bun.lockb package-lock.json npm-shrinkwrap.json",
        _node,
    ),
    "python": _Kind(
        r"pyproject\.toml|setup\.py|Pipfile|requirements\.txt",
        "uv.lock poetry.lock Pipfile.lock pdm.lock pylock.toml",
        _python,
    ),
    "rust": _Kind(r"Cargo\.toml", "Cargo.lock", _rust),
    "go": _Kind(r"go\.mod", "go.sum", _go),
    "maven": _Kind(r"pom\.xml", "", lambda _tree, _manifest: None),
    "gradle": _Kind(r"build\.gradle(?:\.kts)?", "gradle.lockfile gradle/verification-metadata.xml", _gradle),
    "php": _Kind(r"composer\.json", "composer.lock", _php),
    "ruby": _Kind("Gemfile", "Gemfile.lock", _ruby),
    "dotnet": _Kind(r".+\.[cf]sproj|.+\.vbproj", "packages.lock.json paket.lock", _dotnet),
}


def find_projects(tree: Tree) -> list[Project]:
    """One for each ecosystem in each folder, the shallowest first."""
    manifests = tree.named("|".join(kind.manifests for kind in _KINDS.values()))
    projects = []
    for ecosystem, kind in _KINDS.items():
        by_folder: dict[str, str] = {}
        for path in manifests:
            folder, name = posixpath.split(path)
            # requirements.txt speaks for a folder only when nothing better does.
            vacant = by_folder.get(folder, "requirements.txt").endswith("requirements.txt")
            if vacant and re.fullmatch(kind.manifests, name) and _is_manifest(tree, path):
                by_folder[folder] = path
        for manifest in list(by_folder.values())[:MAX_FILES_OF_A_KIND]:
            lock = _lock(tree, ecosystem, manifest)
            projects.append(
                Project(ecosystem, manifest, lock, None if lock else kind.exemption(tree, manifest))
            )
    return sorted(projects, key=lambda project: project.manifest.count("/"))


def _is_manifest(tree: Tree, path: str) -> bool:
    """Further down, setup.py may be a module like any other."""
    return is_own(path) and (not path.endswith("/setup.py") or _says(tree, path, "setuptools|distutils"))


def _lock(tree: Tree, ecosystem: Ecosystem, manifest: str) -> str | None:
    if ecosystem == "maven":
        return None if _maven_floats(tree, tree.text(manifest)) else manifest
    for depth, folder in enumerate(ancestors(manifest)):
        for name in _KINDS[ecosystem].locks.split():
            if folder + name in tree.paths and (depth == 0 or _shares_lock(tree, ecosystem, folder, name)):
                return folder + name
    if ecosystem != "python":
        return None
    folder = ancestors(manifest)[0]
    nearby = [path for path in tree.named(_REQUIREMENTS) if ancestors(path)[0] == folder]
    nearby += tree.near_top(r"requirements/[^/]+\.txt") if not folder else []
    return next((path for path in nearby[:20] if _says(tree, path, r"^[^#\n]*--hash[= ]")), None)


def _shares_lock(tree: Tree, ecosystem: Ecosystem, folder: str, lock: str) -> bool:
    """Whether a lock file above a project is that of a workspace, and so covers it."""
    if ecosystem == "node":
        return f"{folder}pnpm-workspace.yaml" in tree.paths or "workspaces" in tree.json(
            f"{folder}package.json"
        )
    if ecosystem == "rust":
        return _says(tree, f"{folder}Cargo.toml", r"^\[workspace|\bpath *=")
    if ecosystem == "python":
        return _says(tree, f"{folder}pyproject.toml", r"\bworkspace\b|\bpath *=")
    return lock in ("gradle/verification-metadata.xml", "paket.lock")


def _maven_floats(tree: Tree, pom: str) -> bool:
    pom = re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", pom)
    properties = dict(re.findall(r"<([\w.-]+)>([^<]*)</", pom))
    # A range in a plugin's settings, such as the enforcer's for Java, is no dependency.
    pom = re.sub(r"(?s)<configuration\b[^>/]*>.*?(?:</configuration>|\Z)", "", pom)
    declaration = r"(?s)<(?:dependency|plugin)>(.*?)(?:</(?:dependency|plugin)>|\Z)"
    own_versions = set(re.findall(r"<version>([^<]*)<", re.sub(declaration, "", pom)))
    for dependency in re.findall(declaration, pom):
        artifacts = re.findall(r"<artifactId>([^<]*)<", dependency)[:1]
        is_module = any(tree.ending_in(f"{name.strip()}/pom.xml") for name in artifacts)
        for stated in re.findall(r"<version>([^<]*)<", dependency):
            version = properties.get(stated.strip()[2:-1], stated).strip()
            snapshot = version.endswith("-SNAPSHOT") and version not in own_versions and not is_module
            if snapshot or "," in version or version in ("LATEST", "RELEASE"):
                return True
    return False
