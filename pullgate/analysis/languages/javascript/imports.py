"""Finds the file that an import names in JavaScript or TypeScript, as Node.js and the bundlers would."""

import re
from collections.abc import Iterator
from itertools import takewhile
from posixpath import basename, dirname, join, splitext

from msgspec import Struct
from msgspec.structs import replace

from pullgate.analysis.languages.javascript.packages import Packages, best_match, mapped_paths
from pullgate.analysis.references.file_tree import FileTree, Location, folders_above, joined

_SUFFIXES = (".ts", ".tsx", ".js", ".jsx", ".mjs", ".cjs", ".mts", ".cts", ".d.ts", ".json", ".vue")
# TypeScript names an import after the file that it will be compiled to.
_SOURCES_OF = {
    ".js": (".ts", ".tsx", ".jsx", ".d.ts"),
    ".jsx": (".tsx",),
    ".mjs": (".mts", ".d.mts"),
    ".cjs": (".cts", ".d.cts"),
}
_USUAL_ALIASES = ("@/", "~/")
_PLATFORMS = (".native", ".ios", ".android", ".web")
_MAX_EXTENDS = 10


class _Aliases(Struct):
    """Holds what a tsconfig says of imports, with every path counted from the repository's root."""

    paths: dict[str, list[str]] = {}
    base_url: str | None = None
    root_dirs: list[str] = []
    """A relative import sees these folders as if they were one."""
    out_dir: str | None = None


class Resolver:
    """Follows relative paths, tsconfig's `paths` and `baseUrl`, and the packages of a workspace."""

    def __init__(self, tree: FileTree) -> None:
        self._tree = tree
        self._packages = Packages(tree)
        self._aliases_by_folder: dict[str, list[_Aliases]] = {}

    def locate(self, importer: str, specifier: str) -> Location:
        """Say where a specifier leads."""
        # With a query or a loader's name, a bundler gives something other than the file's own exports.
        specifier, has_query, _ = specifier.partition("?")
        if "!" in specifier or ":" in specifier or specifier.startswith("/"):
            return Location()
        if specifier.partition("/")[0] in (".", ".."):
            location = self._locate_relative(importer, specifier)
        else:
            location = self._locate_bare(importer, specifier)
        if has_query and not location.is_missing:
            return Location()
        if location.path and not specifier.endswith(_SUFFIXES):
            return replace(location, path=self._version_for(importer, location.path))
        return location

    def _version_for(self, importer: str, path: str) -> str:
        """Prefer a file's twin that is of the importer's own kind, such as `.ios.ts` or plain `.js`."""
        stem, suffix = splitext(path)
        platform = splitext(splitext(importer)[0])[1]
        twins = []
        if platform in _PLATFORMS:
            twins = [stem + platform + each for each in (".ts", ".tsx", ".js", ".jsx")]
        if suffix == ".ts" and importer.endswith((".js", ".cjs", ".mjs")):
            twins.append(f"{stem}.js")
        return next(filter(self._tree.has_file, twins), path)

    def _locate_relative(self, importer: str, specifier: str) -> Location:
        target = joined(dirname(importer), specifier)
        if basename(specifier) in ("", ".", ".."):
            # This names the folder, even if a file beside it has the same name.
            location = self._find(join(target, "index"))
            if location.path and not self._tree.has_file(join(target, "package.json")):
                return location
        location = self._find(target)
        if not location.is_missing:
            return location
        for aliases in self._aliases(importer):
            for twin in _in_other_roots(target, aliases.root_dirs):
                if not (elsewhere := self._find(twin)).is_missing:
                    return elsewhere
            # An output folder that holds the sources too says nothing about which files are built.
            output = f"{aliases.out_dir}/"
            if aliases.out_dir and target.startswith(output) and not importer.startswith(output):
                return Location()
        # SvelteKit and React Router generate a route's types under names such as `$types` and `+types`.
        if re.search(r"/[$+]\w+(?:$|/|\.js$)", specifier):
            return Location()
        if self._may_be_mounted(importer, specifier):
            return replace(location, is_certain=False)
        return location

    def _may_be_mounted(self, importer: str, specifier: str) -> bool:
        """Tell whether a browser's import may reach a file that a server offers beside the page's own."""
        folder, _, name = specifier.lstrip("./").rpartition("/")
        if not (importer.endswith(".js") and name.endswith(".js") and folder):
            return False
        package = self._packages.folder_around(importer)
        # A page at the top of a package is a bundler's entry, and its imports are paths.
        inner_folders = takewhile(lambda each: each != package, folders_above(importer))
        is_served = any(self._tree.has_file(join(each, "index.html")) for each in inner_folders)
        return is_served and any(f"/{path}".endswith(f"/{folder}/{name}") for path in self._tree.paths)

    def _locate_bare(self, importer: str, specifier: str) -> Location:
        first_miss = None
        for targets, is_certain in self._targets(importer, specifier):
            locations = [self._find(target) for target in targets]
            found = [each.path for each in locations if each.path]
            if found:
                # The builds of one source share its stem, while `node.ts` and `browser.ts` may differ.
                stems = {join(dirname(path), basename(path).partition(".")[0]) for path in found}
                is_unambiguous = len(stems) == 1 and not self._packages.may_be_published(importer, specifier)
                is_by_custom = self._is_undeclared(importer, specifier)
                return Location(found[0], is_certain=is_unambiguous, is_by_custom=is_by_custom)
            if locations and first_miss is None:
                first_miss = replace(locations[0], is_certain=locations[0].is_certain and is_certain)
        return first_miss or Location()

    def _is_undeclared(self, importer: str, specifier: str) -> bool:
        """Tell whether a specifier has a customary alias that no tsconfig declares."""
        if not specifier.startswith(_USUAL_ALIASES):
            return False
        return not any(best_match(each.paths, specifier)[0] for each in self._aliases(importer))

    def _targets(self, importer: str, specifier: str) -> Iterator[tuple[list[str], bool]]:
        """Yield the paths that a bare specifier may mean, and whether it can mean nothing else.

        Paths come together if the choice among them depends on a condition or on settings that are not read.
        """
        for aliases in self._aliases(importer):
            pattern, star = best_match(aliases.paths, specifier)
            for target in aliases.paths.get(pattern, ()):
                # Where an alias finds nothing, a library of that name is tried.
                is_no_package_name = specifier.startswith(("@/", "~", "#", "$"))
                is_certain = is_no_package_name or self._has_siblings(target, star)
                yield [target.replace("*", star)], is_certain and pattern != "*"
            if aliases.base_url is not None:
                target = joined(aliases.base_url, specifier)
                yield [target], self._has_siblings(join(aliases.base_url, "*"), specifier, depth=2)

        package = self._packages.folder_around(importer)
        if specifier.startswith("#") and (manifest := self._packages.manifest_in(package)):
            yield [joined(package, each) for each in mapped_paths(manifest.imports, specifier)], True
        if specifier.startswith(_USUAL_ALIASES):
            # These are mostly declared in a bundler's settings, which are a program and can't be read.
            folders = [*self._named_by_bundler(package, specifier[0]), "src", ".", "app"]
            yield [joined(join(package, folder), specifier[2:]) for folder in folders], False
        if specifier.partition("/")[0] == "$lib":
            # SvelteKit declares this in a tsconfig that it generates.
            yield [joined(package, f"src/{specifier[1:]}")], False
        yield from ((targets, False) for targets in self._packages.targets(importer, specifier))

    def _named_by_bundler(self, package: str, sign: str) -> list[str]:
        """List the folders that a bundler's settings seem to give to an alias, as in `"@": "./web"`."""
        texts = self._packages.bundler_settings(package)
        entry = rf"""["']{sign}["']: ?[^\n"']{{0,80}}["']\.?/?([\w/-]+)["']"""
        return [folder for text in texts for folder in re.findall(entry, text)]

    def _has_siblings(self, target: str, star: str, depth: int = 1) -> bool:
        """Tell whether an alias leads into a folder that exists, at least `depth` names below its start."""
        return star.count("/") >= depth and self._tree.has_folder(dirname(target.replace("*", star)))

    def _find(self, target: str) -> Location:
        """Look for a file at a path that may lack its suffix, or name a folder."""
        stem, suffix = splitext(target)
        files = [target, *(stem + each for each in _SOURCES_OF.get(suffix, ()))]
        files += (target + each for each in _SUFFIXES)
        indexes = [join(target, f"index{each}") for each in _SUFFIXES]
        for candidate in files:
            if self._tree.has_file(candidate):
                return Location(candidate)
        if self._tree.has_file(join(target, "package.json")):
            manifest = self._packages.manifest_in(target)
            main = joined(target, manifest.main) if manifest and isinstance(manifest.main, str) else target
            indexes = indexes if main == target else [main, f"{main}.js", f"{main}/index.js"]
            return Location(next(filter(self._tree.has_file, indexes), None))
        for candidate in indexes:
            if self._tree.has_file(candidate):
                return Location(candidate)
        # A bundler may choose among `button.ios.js` and its like, or know more suffixes.
        variants = self._tree.names_beside(target) + self._tree.names_beside(join(target, "index"))
        if not all(re.search(r"\.(?:test|spec|stories|module|s?css|md|snap)\b", name) for name in variants):
            return Location()
        is_whole_name = suffix in _SOURCES_OF or suffix in _SUFFIXES
        if is_whole_name:
            return self._tree.absent(files[: -len(_SUFFIXES)])
        # Compiled output is often ignored by its suffix, which says nothing about a missing source.
        location = self._tree.absent(files + indexes)
        return location if location.is_missing else self._tree.absent([f"{target}.ts", target, *indexes[:1]])

    def _aliases(self, importer: str) -> list[_Aliases]:
        """Return the aliases of each tsconfig in the nearest folder that has any."""
        for folder in folders_above(importer):
            if folder not in self._aliases_by_folder:
                prefixes = (join(folder, "jsconfig"), join(folder, "tsconfig"))
                found = (path for prefix in prefixes for path in self._tree.starting_with(prefix))
                configs = [path for path in found if dirname(path) == folder and path.endswith(".json")]
                self._aliases_by_folder[folder] = [self._read_aliases(path) for path in configs]
            if self._aliases_by_folder[folder]:
                return self._aliases_by_folder[folder]
        return []

    def _read_aliases(self, config_path: str) -> _Aliases:
        aliases = _Aliases()
        paths: dict[str, list[str]] | None = None
        paths_folder = ""
        pending = [config_path]
        # A file's own options win over those that it extends, and a later base wins over an earlier one.
        for _ in range(_MAX_EXTENDS):
            if not pending:
                break
            path = pending.pop()
            config = self._packages.project_files.get(path) or self._packages.project_files.get(
                f"{path}.json"
            )
            if config is None:
                continue
            options, folder = config.compiler_options, dirname(path)
            if aliases.base_url is None and options.base_url is not None:
                aliases.base_url = joined(folder, options.base_url)
            if aliases.out_dir is None and options.out_dir:
                aliases.out_dir = joined(folder, options.out_dir)
            if paths is None and options.paths is not None:
                paths, paths_folder = options.paths, folder
            aliases.root_dirs = aliases.root_dirs or [
                joined(folder, each) for each in options.root_dirs or ()
            ]
            bases = [config.extends] if isinstance(config.extends, str) else config.extends
            pending += (joined(folder, base) for base in bases)
        start = paths_folder if aliases.base_url is None else aliases.base_url
        for pattern, targets in (paths or {}).items():
            aliases.paths[pattern] = [joined(start, target) for target in targets]
        return aliases


def _in_other_roots(path: str, roots: list[str]) -> Iterator[str]:
    """Yield the path that a file under one of tsconfig's `rootDirs` would have under each of the others."""
    for own in roots:
        if not own or path.startswith(f"{own}/"):
            inner = path.removeprefix(own).lstrip("/")
            yield from (join(other, inner) for other in roots if other != own)
