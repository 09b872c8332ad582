"""Reads the settings in `package.json` and `tsconfig.json` that decide where an import leads."""

from typing import Any

import msgspec
from msgspec import Struct, field

from pullgate.analysis.syntax.source import UnparsedError


class CompilerOptions(Struct, rename="camel"):
    """Holds the options of TypeScript that concern imports."""

    base_url: str | None = None
    paths: dict[str, list[str]] | None = None
    root_dirs: list[str] | None = None
    out_dir: str | None = None


class ProjectFile(Struct, rename="camel"):
    """Holds the fields of either kind of file."""

    name: str = ""
    version: Any = None
    dependencies: Any = None
    dev_dependencies: Any = None
    workspaces: Any = None
    main: Any = None
    exports: Any = None
    imports: dict[str, Any] = {}
    extends: str | list[str] = []
    compiler_options: CompilerOptions = field(default_factory=CompilerOptions)

    def wanted_version(self, package: str) -> str:
        """Return what the manifest asks for of a package, if anything. npm accepts a list for no packages."""
        for listed in (self.dependencies, self.dev_dependencies):
            if isinstance(listed, dict) and package in listed:
                return str(listed[package])
        return ""

    @property
    def workspace_patterns(self) -> list[str]:
        """Return the globs of the workspace's members, which Yarn also accepts under `packages`."""
        listed = self.workspaces.get("packages") if isinstance(self.workspaces, dict) else self.workspaces
        return list(map(str, listed)) if isinstance(listed, list) else []


def read_project_file(path: str, content: bytes) -> ProjectFile:
    """Parse a project file. This is a task for the isolated process."""
    from pullgate.analysis.languages.json.checks import without_comments

    try:
        return msgspec.json.decode(without_comments(content.decode("utf-8-sig", "replace")), type=ProjectFile)
    except msgspec.MsgspecError:
        raise UnparsedError("it is not valid") from None
