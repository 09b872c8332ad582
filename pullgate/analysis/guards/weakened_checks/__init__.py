"""Declares `check-weakened`.

In the isolated process, `facts` reads what a file of CI, a script or a tool's settings demands. `runs` and
`settings` then compare those facts at the base and the head, across all the changed files.
"""

from pullgate.analysis.guards.inspection import GROUP
from pullgate.analysis.rule import Rule, Sample

_BEFORE = "test:\n\tpytest --cov-fail-under=90\n"

RULE = Rule(
    id="check-weakened",
    group=GROUP,
    severity="warning",
    message="This change weakens a check.",
    why="What the check caught can now be merged unnoticed. On an agent's change this is an error.",
    remedy="Restore the check and fix what it reports. If it should go, say why, for a person to accept.",
    details=(
        "The rule reports a test, lint, type, coverage or security command that is removed, narrowed or can "
        "no longer fail, as behind `|| true`, `;` or a pipe without `pipefail`; a lower threshold or less "
        "strictness in a tool's settings; a smaller test matrix; a suppression for a whole file; files that "
        "lose their code owners; and settings for Pullgate that are looser than before, counting those of "
        "the owner.",
        "A check may move, or give way to another of its kind. Rules may be turned off for new files, or as "
        "a linter is upgraded. A script that a file starts to call is trusted to run the checks that the "
        "same file loses. Deleting a tool's settings file is taken for giving up that tool. A workflow's "
        "matrix may lose a platform or a version when it gains another, or when the project stops supporting "
        "it; losing only the oldest versions stops nobody. Ignoring a rule of style, such as Ruff's `UP` or "
        "RuboCop's `Layout`, stops nobody.",
    ),
    matches=(
        Sample("Makefile", "test:\n\tpytest --cov-fail-under=90 || true\n", _BEFORE),
        Sample("tsconfig.json", '{"compilerOptions": {}}\n', '{"compilerOptions": {"strict": true}}\n'),
    ),
    passes=(Sample("Makefile", "test:\n\tpytest --cov-fail-under=95\n", _BEFORE),),
)
