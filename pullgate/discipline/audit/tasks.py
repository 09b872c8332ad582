"""The commands that a repository defines: package scripts, make targets, recipes and script files."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property

from msgspec import Struct

from pullgate.discipline.audit.outline import entries, scalar, scalars
from pullgate.discipline.audit.shell import Command, operands, program, word_set
from pullgate.discipline.audit.tree import Tree, is_own, table

MAX_FILES_OF_A_KIND = 200

_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_TAKES_VALUE = word_set("-C -f -d -F --directory --file --filter --prefix --dir --cwd --workspace")
_BUILT_IN = word_set(
    "add approve-builds audit bin cache ci config create dedupe deploy dlx doctor env exec fetch global help "
    "i import info init install licenses link list login ls node npm outdated pack patch pm prune publish "
    "rebuild remove rm root self-update set setup store tsc uninstall unlink up update upgrade version view "
    "why workspaces x"
)
_RULE = re.compile(r"^([^\s#:=][^#:=\n]*)::?(?![:=])(.*)((?:\n(?:\t.*|#.*|if.*|else.*|endif.*|$))*)", re.M)
_COMPOSER_REFERENCE = re.compile(r"^@(?!(?:php|composer|putenv) )", re.M)
_RECIPE = re.compile(r"^@?([\w-]+)(?: [^:\n]*)?:(?!=)(.*)((?:\n(?:[ \t].*|$))*)", re.M)


class Task(Struct, frozen=True):
    runner: str
    """`package`, `composer`, `make`, `just`, `task`, or `file` for a script."""
    name: str
    path: str
    body: str


class Tasks:
    """Names are looked up in every project of a monorepo, since the working folder is seldom knowable."""

    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self.defined: dict[tuple[str, str], list[Task]] = defaultdict(list)
        for task in (*self._scripts(), *self._targets(), *self._taskfile_tasks()):
            self.defined[task.runner, task.name].append(task)

    def find(self, runner: str, name: str) -> list[Task]:
        if runner == "file":
            return [
                Task(runner, name, path, self._tree.text(path)) for path in self._tree.ending_in(name)[:3]
            ]
        return self.defined.get((runner, name), [])

    def may_exist(self, runner: str, name: str, command: Command) -> bool:
        """False only when the repository certainly does not define the name."""
        if self.find(runner, name) or not re.fullmatch(r"[\w:./@-]+", name):
            return True
        if runner == "make":
            return name in self._tree.paths or self._has_computed_targets
        if runner == "package" and program(command) != "npm":
            # The others also start files, and the programs of dependencies.
            return bool(self._tree.ending_in(posixpath.normpath(name))) or name in self._dependency_words
        if runner in ("just", "task"):
            return ":" in name or any(
                re.search(r"(?m)^(import|alias)", self._tree.text(p)) for p in self._just
            )
        if runner == "composer":
            # Its own commands and its plugins' are called as scripts are.
            return {"run", "run-script", "test", "check"}.isdisjoint(command)
        return "--if-present" in command

    @cached_property
    def _has_computed_targets(self) -> bool:
        return any(runner == "make" and (name == "%" or name[0] == "$") for runner, name in self.defined)

    @cached_property
    def _dependency_words(self) -> set[str]:
        manifests = [self._tree.json(path) for path in self._own(r"package\.json")]
        kinds = ("dependencies", "devDependencies")
        names = {name for manifest in manifests for kind in kinds for name in table(manifest.get(kind))}
        return names | {word.rstrip("s") for name in names for word in re.split("[@/-]|js", name)}

    @property
    def _just(self) -> list[str]:
        return self._own(r"\.?[Jj]ustfile")

    def _own(self, pattern: str) -> list[str]:
        # Documentation and examples have commands of their own, which instructions may name.
        found = sorted(self._tree.named(pattern), key=lambda path: not is_own(path))
        return [path for path in found if "node_modules/" not in path][:MAX_FILES_OF_A_KIND]

    def _scripts(self) -> Iterator[Task]:
        for runner in ("package", "composer"):
            for path in self._own(rf"{runner}\.json"):
                for name, body in table(self._tree.json(path).get("scripts")).items():
                    lines = "\n".join(map(str, body if isinstance(body, list) else [body]))
                    yield Task(runner, name, path, _COMPOSER_REFERENCE.sub("composer run ", lines))

    def _targets(self) -> Iterator[Task]:
        makefiles = self._own(r"(?:GNUm|M|m)akefile(?:\.\w+)?|.+\.mk")
        for runner, paths, rule in (("make", makefiles, _RULE), ("just", self._just, _RECIPE)):
            for path in paths:
                rules = rule.findall(self._tree.text(path).replace("\\\n", " "))
                rules = [found for found in rules if not found[0].startswith(".")]
                for position, (names, needs, recipe) in enumerate(rules):
                    needed, _, inline = needs.partition("#")[0].partition(";")
                    body = f"{runner} {needed}\n" * bool(needed.strip()) + inline + recipe
                    for name in names.split() + ["(default)"] * (position == 0):
                        yield Task(runner, name, path, body)

    def _taskfile_tasks(self) -> Iterator[Task]:
        for path in self._own(r"[Tt]askfile\.ya?ml"):
            for name, node in entries(entries(self._tree.yaml(path)).get("tasks")).items():
                parts = entries(node)
                lines = [*scalars(parts.get("cmds") if parts else node), scalar(parts.get("cmd"))]
                lines += [f"task {needed}" for needed in scalars(parts.get("deps"))]
                yield Task("task", name, path, "\n".join(lines))


def calls(command: Command) -> list[tuple[str, str]]:
    """The runner and name of each of the repository's own commands that this one asks for."""
    name, arguments = program(command), operands(command, _TAKES_VALUE)
    if name in _PACKAGE_MANAGERS:
        return [("package", script) for script in _package_script(name, command)]
    if name in ("make", "gmake"):
        targets = [word for word in arguments if not word.isdigit()]
        return [("make", target) for target in targets or ["(default)"]]
    if name in ("just", "task"):
        return [(name, word) for word in arguments[:1]]
    if name == "composer" and arguments:
        return [(name, word) for word in arguments[arguments[0].startswith("run") :][:1]]
    if name in ("turbo", "lerna", "nx", "run-s", "run-p", "npm-run-all"):
        return [("package", word) for word in arguments if word.startswith(("test", "check", "lint"))]
    if "/" in command[0] or name.endswith((".sh", ".py", ".js", ".mjs", ".rb")):
        return [("file", posixpath.normpath(command[0]))]
    return []


def _package_script(manager: str, command: Command) -> list[str]:
    words = operands(command, _TAKES_VALUE | {"-w"} if manager == "npm" else _TAKES_VALUE)
    if words[:1] == ["workspace"]:
        words = words[2:]
    if words[:1] in (["run"], ["run-script"]):
        return words[1:2]
    if words[:1] == ["t"]:
        return ["test"]
    if manager == "npm":
        return ["test"] if words[:1] == ["test"] else []
    built_in = _BUILT_IN | {"test", "build"} if manager == "bun" else _BUILT_IN
    return [word for word in words[:1] if word not in built_in]
