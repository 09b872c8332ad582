"""Declares the rules for GitHub Actions: invalid workflows, and ways for an outsider to take over a run."""

from pullgate.analysis.rule import Rule, Sample


def _workflow(trigger: str, *steps: str) -> Sample:
    head = f"on: {trigger}\njobs:\n  check:\n    runs-on: ubuntu-latest\n    steps:\n"
    return Sample(".github/workflows/check.yml", head + "".join(f"      {line}\n" for line in steps))


_CHECK_OUT_HEAD = (
    "- uses: actions/checkout@v4",
    "  with:",
    "    ref: ${{ github.event.pull_request.head.sha }}",
)

_COMPOSITE = "runs:\n  using: composite\n  steps:\n    - run: make\n"

RULES = (
    Rule(
        id="workflow-injection",
        group="workflows",
        severity="error",
        message="Text that someone else chooses is expanded into a script.",
        why="The expression is replaced before the script runs, so a title or branch name can be a command.",
        remedy='Pass the value through `env:` and read it in the script as `"$NAME"`.',
        details=(
            "Text that an outsider writes is an error, also when it arrives through `env`, a matrix, "
            "outputs or `toJSON`. Inputs and tag names are `info`. Values are not followed into another "
            "workflow or action.",
        ),
        matches=(
            _workflow("issues", '- run: echo "${{ github.event.issue.title }}"'),
            Sample(
                "greet/action.yml",
                "name: Greet\ndescription: Greets\nruns:\n  using: composite\n  steps:\n"
                "    - run: echo ${{ github.head_ref }}\n      shell: bash\n",
            ),
        ),
        passes=(
            _workflow(
                "issues", '- run: echo "$TITLE"', "  env:", "    TITLE: ${{ github.event.issue.title }}"
            ),
            _workflow("issues", "- run: echo ${{ github.event.issue.number }}"),
        ),
    ),
    Rule(
        id="dangerous-trigger",
        group="workflows",
        severity="warning",
        message="This trigger lets an outsider start a run that has secrets and a write token.",
        why="Any of a fork's code or a comment's text that the run executes can take them.",
        remedy="Use `pull_request`, or make sure that the run never executes the fork's content.",
        matches=(_workflow("pull_request_target", *_CHECK_OUT_HEAD, "- run: make test"),),
        passes=(_workflow("pull_request", *_CHECK_OUT_HEAD, "- run: make test"),),
    ),
    Rule(
        id="workflow-weakness",
        group="workflows",
        severity="warning",
        message="This weakens a protection of the workflow.",
        why="It gives a step more than it needs, or trusts a check that an outsider can pass.",
        remedy="Grant only the permissions and secrets in use, and test exact values that can't be spoofed.",
        matches=(
            _workflow("push", "- run: make", "  env:", "    ALL: ${{ toJSON(secrets) }}"),
            _workflow("push", "- run: make", "  env:", "    ACTIONS_ALLOW_UNSECURE_COMMANDS: true"),
        ),
        passes=(_workflow("push", "- uses: actions/checkout@v4", "- run: make"),),
    ),
    Rule(
        id="invalid-workflow",
        group="workflows",
        severity="warning",
        message="GitHub refuses this workflow, or a value in it is always empty.",
        why="A refused workflow doesn't run at all, which may show only when it is next needed.",
        remedy="Correct it as the message says.",
        matches=(
            _workflow("push", "- uses: actions/checkout@v4", "  run: make"),
            _workflow("push", "- name: Build"),
            _workflow("push", "- uses: actions/checkout"),
            _workflow("push", "- run: make", "  working_directory: app"),
            _workflow("push", "- run: make", "  if: secrets.TOKEN != ''"),
            _workflow("push", "- run: make", '  if: github.ref == "main"'),
            _workflow("push", "- run: make ${{ steps.version.outputs.tag }}"),
            _workflow("push", "- run: make ${{ needs.build.outputs.tag }}"),
            _workflow('{schedule: [{cron: "0 3 * *"}]}', "- run: make"),
            Sample(".github/workflows/check.yml", "on: push\njobs:\n  check:\n    steps: [{uses: ./a}]\n"),
            Sample(".github/workflows/ship.yml", "on: push\njobs:\n  ship: {needs: build, uses: ./a.yml}\n"),
            Sample("greet/action.yml", _COMPOSITE, before=_COMPOSITE + "      shell: bash\n"),
        ),
        passes=(
            _workflow("push", "- {id: Version, run: make}", "- run: make ${{ steps.version.outputs.tag }}"),
            _workflow("push", "- uses: ./greet", "  if: contains(github.ref, 'secrets.x')"),
        ),
    ),
)
