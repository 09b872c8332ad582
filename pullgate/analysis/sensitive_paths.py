"""Recognises the files that decide how a repository is built, checked and reviewed.

A change to one of them can run code with CI's secrets, or weaken the checks on every later change.
"""

import re
from functools import cache

from pullgate.analysis import paths
from pullgate.change.globs import matcher

CI_FILE = "part of CI"
# Each kind has globs as in .gitignore, in lower case and with `*` as their only wildcard.
# A name without a slash matches at any depth.
_GLOBS_BY_KIND = {
    "a CODEOWNERS file": "codeowners owners_aliases",
    "instructions for agents": """
        agents.md agents.*.md agent.md claude.md claude.*.md gemini.md conventions.md skill.md
        copilot-instructions.md *.instructions.md *.prompt.md *.chatmode.md *.agent.md *.mdc
        .cursorrules .windsurfrules .clinerules .roorules .goosehints .rules .aider* .mcp.json mcp.json
        .agents/ .claude/ .codex/ .cursor/ .gemini/ .windsurf/ .roo/ .continue/ .junie/ .kiro/ .amazonq/
        .opencode/ opencode.json .openhands/
    """,
    "a dependency manifest": """
        package.json pnpm-workspace.yaml deno.json deno.jsonc jsr.json bower.json
        .npmrc .yarnrc* .yarn/ .pnpmfile.* .pnp.* bunfig.toml
        pyproject.toml setup.py setup.cfg pipfile *requirements*.txt *requirements*.in constraints*.txt
        **/requirements/*.txt **/requirements/*.in environment*.yml environment*.yaml pixi.toml
        pylock*.toml uv.toml poetry.toml pip.conf
        go.mod go.work cargo.toml .cargo/ gemfile gems.rb *.gemspec .bundle/ composer.json
        pom.xml .mvn/ *.gradle *.gradle.kts gradle.properties **/gradle/wrapper/ *.versions.toml
        *.sbt deps.edn project.clj
        *.csproj *.fsproj *.vbproj *.props *.targets packages.config nuget.config global.json
        package.swift podfile *.podspec cartfile pubspec.yaml mix.exs rebar.config *.cabal stack.yaml
        conanfile.* vcpkg.json build.zig.zon chart.yaml brewfile .gitmodules
        .tool-versions mise.toml .mise.toml rust-toolchain* renovate.json* .renovaterc*
    """,
    CI_FILE: """
        .github/ .gitlab/ .gitlab-ci.* .circleci/ .buildkite/ .ci/ /ci/ .azure-pipelines/ .teamcity/
        .woodpecker* .tekton/ .gitea/ .forgejo/ .semaphore/ *azure-pipelines* jenkinsfile* .travis.yml
        bitbucket-pipelines.yml .drone.* *appveyor.yml .cirrus.* cloudbuild.* buildspec*.yml codemagic.yaml
        action.yml action.yaml netlify.toml vercel.json .readthedocs.* .goreleaser.* .releaserc*
        .mergify.yml *codecov.yml .pre-commit-config.* .husky/ .githooks/ *lefthook.y*ml
    """,
    "a build script": """
        makefile makefile.* gnumakefile *.mk justfile .justfile taskfile.y*ml rakefile *.rake earthfile
        dockerfile dockerfile.* *.dockerfile containerfile docker-compose*.y*ml compose.y*ml docker-bake.*
        cmakelists.txt *.cmake meson.build /configure configure.ac sconstruct sconscript *.gyp
        build.rs build.zig build.xml *.bazel *.bzl .bazelrc gradlew* mvnw* *.nix magefile.go xtask/ fastlane/
        tox.ini noxfile.py fabfile.py /tasks.py hatch.toml hatch_build.py conftest.py pytest.ini *.pth
        sitecustomize.py gulpfile.* gruntfile.* *.config.js *.config.cjs *.config.mjs *.config.ts *.config.mts
        .babelrc* .eslintrc* turbo.json nx.json .envrc .devcontainer/ .devcontainer.json .vscode/
        .gitattributes /script/ /scripts/ /hack/ /*.sh /*.ps1 /*.bat /*.cmd
        build.sh install.sh deploy.sh release.sh
    """,
}
# In lower case these would also match ordinary folders.
_KINDS_BY_EXACT_NAME = {
    "OWNERS": "a CODEOWNERS file",
    "BUILD": "a build script",
    "BUCK": "a build script",
    "WORKSPACE": "a build script",
}


def sensitive_kind(path: str) -> str | None:
    """Say in words, such as "a lock file", what makes the file sensitive. Return None if nothing does."""
    if "lock" in paths.kinds(path):
        return "a lock file"
    # Letter case is ignored, since a checkout on macOS or Windows ignores it too.
    lowered = path.lower()
    for kind in _GLOBS_BY_KIND:
        # Compiling all the globs would take a tenth of a second, and few of them can match any one path.
        possible = tuple(glob for glob, text in _globs_with_text(kind) if text in lowered)
        if matcher(possible)(lowered):
            return kind
    if "script" in paths.kinds(path) and paths.suffix(path) in ("sh", "bash", "ps1"):
        return "a build script"
    return _KINDS_BY_EXACT_NAME.get(paths.file_name(path))


@cache
def _globs_with_text(kind: str) -> list[tuple[str, str]]:
    """Pair each of a kind's globs with the longest text that every path it matches must hold."""
    return [(glob, max(re.split(r"[*/]", glob), key=len)) for glob in _GLOBS_BY_KIND[kind].split()]
