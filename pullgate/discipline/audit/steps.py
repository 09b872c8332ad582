"""The commands by which a person sets a repository up and checks it."""

import posixpath
import re
import shlex
from collections.abc import Iterator

from msgspec import Struct

from pullgate.discipline.audit.projects import Project
from pullgate.discipline.audit.proof import Proof, Prover
from pullgate.discipline.audit.tasks import Tasks
from pullgate.discipline.audit.tree import Tree, ancestors, is_own, shallow_first

CHECK_SCRIPTS = (
    r"(?:(?:scripts?|bin|tools|hack|\.?ci)/)?(?:check|verify|validate|(?:run[_-]?)?tests?|ci)(?:\.sh)?"
    r"|\.?ci/run(?:\.sh)?"
)
_TEST_FILES = (
    r"test_.*\.py|tests\.py|.*(?:_test|_spec|\.test|\.spec|Tests?|Spec)\.[a-z]+"
    r"|.*\.(?:bats|zunit)|test\.[cm]?[jt]s"
)
_PYTHON_TESTS = r"test_.*\.py|.*_test\.py"
_TEST_FOLDERS = frozenset(("test", "tests", "spec", "__tests__", "e2e"))
_CHECK_TASKS = ("verify", "check", "check:all", "ci", "validate")
_TASK_NAMES = (*_CHECK_TASKS, "test", "tests", "test:all", "lint", "typecheck", "type-check")
_NODE_INSTALL = {
    "pnpm-lock.yaml": "pnpm install --frozen-lockfile",
    "yarn.lock": "yarn install",
    "bun.lock": "bun install --frozen-lockfile",
    "bun.lockb": "bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
}
_PYTHON_TOOLS = {
    "uv.lock": ("uv sync", "uv run "),
    "poetry.lock": ("poetry install", "poetry run "),
    "pdm.lock": ("pdm install", "pdm run "),
    "Pipfile.lock": ("pipenv sync --dev", "pipenv run "),
}
_INSTALL = {
    "rust": "cargo fetch",
    "go": "go mod download",
    "php": "composer install",
    "ruby": "bundle install",
}


class Step(Struct, frozen=True):
    command: str
    source: str
    """The file that defines or implies it."""
    proof: Proof = Proof.NOTHING


def find_tests(tree: Tree, projects: list[Project]) -> list[str]:
    folders = (f"{path}/" for path in tree.folders if path.rpartition("/")[2].lower() in _TEST_FOLDERS)
    if found := shallow_first(folders) or tree.named(_TEST_FILES):
        return found
    # Rust keeps unit tests beside the code.
    sources = tree.named(r".+\.rs")[:50] if any(project.ecosystem == "rust" for project in projects) else []
    return [path for path in sources if re.search(r"#\[(?:cfg\(test\)|(?:\w+::)?test)\]", tree.text(path))]


def setup_steps(tree: Tree, projects: list[Project]) -> list[Step]:
    # Not install.sh, which as a rule installs the released product.
    if scripts := tree.near_top(r"(?:scripts?|bin)/(?:(?:setup|bootstrap)(?:\.sh)?|install)|init\.sh"):
        return [Step(invocation(scripts[0]), scripts[0])]
    commands = (
        (project, _install(tree, project)) for project in _independent(_with_solutions(tree, projects))
    )
    return [
        Step(_within(project.folder, command), project.manifest) for project, command in commands if command
    ]


def check_steps(tree: Tree, projects: list[Project], tasks: Tasks, prover: Prover) -> list[Step]:
    """The repository's own entry points; then, unless one of them tests, what each ecosystem implies."""
    steps = [Step(invocation(path), path) for path in tree.near_top(CHECK_SCRIPTS)]
    for name in _TASK_NAMES:
        for runner in ("make", "just", "task"):
            steps += [Step(f"{runner} {name}", t.path) for t in tasks.find(runner, name) if "/" not in t.path]
    steps = [Step(step.command, step.source, prover.of_script(step.command)) for step in steps]
    if not any(step.proof == Proof.TESTS for step in steps):
        tested: list[Project] = []
        for project in _with_solutions(tree, projects):
            if not _covered(project, tested):
                own = list(_project_steps(tree, project, tasks, prover))
                steps += [Step(_within(project.folder, s.command), s.source, s.proof) for s in own]
                tested += [project] * any(step.proof == Proof.TESTS for step in own)
    if not projects and (python_tests := tree.named(r"test_.*\.py")):
        steps.append(Step("python -m pytest", python_tests[0], Proof.TESTS))
    return [step for step in steps if step.proof >= Proof.LINT]


def _project_steps(tree: Tree, project: Project, tasks: Tasks, prover: Prover) -> Iterator[Step]:
    runner = {"node": "package", "php": "composer"}.get(project.ecosystem, "")
    tool = _install(tree, project).partition(" ")[0]
    scripts = [
        task for name in _TASK_NAMES for task in tasks.find(runner, name) if task.path == project.manifest
    ]
    for task in scripts:
        words = "test" if task.name == "test" and tool != "bun" else f"run {task.name}"
        yield Step(f"{tool} {words}", task.path, prover.of_task(task))
    if not scripts and (command := _usual_test(tree, project)):
        yield Step(command, project.manifest, Proof.TESTS)


def _usual_test(tree: Tree, project: Project) -> str:
    folder = ancestors(project.manifest)[0]

    def has(*names: str) -> bool:
        return any(folder + name in tree.paths or folder + name in tree.folders for name in names)

    match project.ecosystem:
        case "python":
            prefix = _PYTHON_TOOLS.get(posixpath.basename(project.lock or ""), ("", ""))[1]
            pytest, manifest = f"{prefix or 'python -m '}pytest", tree.text(project.manifest)
            if has("pytest.ini", "conftest.py", "tests/conftest.py") or "pytest" in manifest:
                return pytest
            if has("manage.py"):
                return f"{prefix}python manage.py test"
            if has("tox.ini", "noxfile.py"):
                return prefix + ("tox" if has("tox.ini") else "nox")
            tests = [path for path in tree.named(_PYTHON_TESTS) if not path.startswith("scripts/")]
            tested = any(
                path.startswith(folder) and folder.startswith(_python_home(tree, path)) for path in tests
            )
            return pytest if tested else ""
        case "maven":
            return "./mvnw verify" if has("mvnw") else "mvn verify"
        case "gradle":
            return "./gradlew check" if has("gradlew") else "gradle check"
        case "ruby":
            return "bundle exec rspec" if has("spec") else "bundle exec rake test" * has("test")
        case "php":
            return "vendor/bin/phpunit" * has("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
        case "rust":
            return "cargo test" + " --workspace" * ("[workspace]" in tree.text(project.manifest))
        case "dotnet":
            return f"dotnet test {_argument(posixpath.basename(project.manifest))}"
    return "go test ./..." * (project.ecosystem == "go")


def _python_home(tree: Tree, path: str) -> str:
    """The folder of the nearest Python project, which may be a fixture."""
    manifests = ("pyproject.toml", "setup.py")
    return next((up for up in ancestors(path) if any(up + name in tree.paths for name in manifests)), "")


def _with_solutions(tree: Tree, projects: list[Project]) -> list[Project]:
    """.NET keeps tests in projects of their own, so a solution, or else those, stand for the rest."""
    solutions = [path for path in tree.named(r".+\.slnx?") if is_own(path) and path[0] != "."][:1]
    if not (stand_ins := solutions or tree.named(r".*Tests?\.(?:[cf]s|vb)proj")):
        return projects
    others = [project for project in projects if project.ecosystem != "dotnet"]
    return others + [Project("dotnet", path, None, None) for path in stand_ins if others != projects]


def _argument(path: str) -> str:
    return shlex.quote(f"./{path}" if path[0] == "-" else path)


def _install(tree: Tree, project: Project) -> str:
    lock = posixpath.basename(project.lock or "")
    if project.ecosystem == "node":
        declared = str(tree.json(project.manifest).get("packageManager")).partition("@")[0]
        return (
            _NODE_INSTALL.get(lock) or f"{declared if declared in ('pnpm', 'yarn', 'bun') else 'npm'} install"
        )
    if project.ecosystem == "dotnet":
        return f"dotnet restore {_argument(posixpath.basename(project.manifest))}"
    if project.ecosystem != "python":
        return _INSTALL.get(project.ecosystem, "")
    if lock in _PYTHON_TOOLS:
        return _PYTHON_TOOLS[lock][0]
    if project.manifest.endswith("Pipfile"):
        return "pipenv install --dev"
    folder = ancestors(project.manifest)[0]
    listed = project.lock if project.lock and "requirements" in project.lock else f"{folder}requirements.txt"
    source = f"-r {shlex.quote(listed.removeprefix(folder))}" if listed in tree.paths else "-e ."
    return f"python -m pip install {source}"


def _independent(projects: list[Project]) -> list[Project]:
    """Without the members of workspaces, which are installed with their root, and side projects far down."""

    def roots(project: Project) -> list[Project]:
        return [p for p in projects if "/" in project.folder or (project.lock and p.lock == project.lock)]

    return [project for project in projects if not _covered(project, roots(project))]


def _covered(project: Project, others: list[Project]) -> bool:
    """Whether the command of a project above takes this one in. `go test ./...` stops at a module."""
    above = ancestors(project.manifest)[1:]
    return project.ecosystem != "go" and any(
        other.ecosystem == project.ecosystem and ancestors(other.manifest)[0] in above for other in others
    )


def invocation(script: str) -> str:
    return script if "/" in script else f"./{script}"


def _within(folder: str, command: str) -> str:
    return f"(cd {_argument(folder)} && {command})" if folder else command
