"""Outsiders' text is followed into a workflow's scripts, whether or not zizmor can read the file."""

import textwrap

import pytest

from tests.support.analysis import review

PATH = ".github/workflows/triage.yml"
TITLE = "${{ github.event.issue.title }}"
INJECTION = f'- run: echo "{TITLE}"'


def workflow(steps, job="", top="on: issues"):
    body = f"runs-on: ubuntu-latest\n{job}\nsteps:\n{textwrap.indent(steps, '  ')}\n"
    return f"{top}\njobs:\n  triage:\n{textwrap.indent(body, '    ')}"


def loud(text, old=None, path=PATH):
    """Return the rule, severity and line's text of each finding that draws a comment."""
    report = review({path: text}, old and {path: old})
    return [(each.rule, each.severity, each.excerpt) for each in report.findings if each.severity != "info"]


def blocked(line):
    return [("workflow-injection", "error", line)]


@pytest.mark.parametrize(
    "expression",
    [
        "github.event['issue']['title']",
        "github['event'].issue.body",
        "GitHub.Event.Issue.Title",
        "GITHUB.HEAD_REF",
        "toJSON(github.event.issue)",
        "tojson(github.event)",
        "toJson(github)",
        "github.event.issue[vars.field]",
        "github.event.commits[0].message",
        "join(github.event.commits.*.message, ' ')",
        "format('{0}}}', github.event.comment.body)",
        "github.event_name == 'issues' && github.event.issue.title || 'none'",
        "fromJSON(toJSON(github.event)).issue.title",
    ],
)
def test_an_injection_blocks_however_it_is_spelled(expression):
    step = f'- run: echo "${{{{ {expression} }}}}"'
    assert loud(workflow(step)) == blocked(step)


@pytest.mark.parametrize(
    "expression",
    [
        "github.event['issue']['number']",
        "toJSON(github.event.issue.number)",
        "contains(github.event.issue.title, 'bug')",
        "github.event.issue.title == 'a'",
        "!github.event.issue.body",
        "github.event.issue.body && 'filled' || 'empty'",
        "'github.event.issue.title'",
        "env.OTHER",
    ],
)
def test_an_expression_that_gives_no_outsiders_text_is_quiet(expression):
    assert loud(workflow(f'- run: echo "${{{{ {expression} }}}}"', f"env:\n  TITLE: {TITLE}")) == []


USE = '- run: echo "${{ env.title }}"'
EXPORT = f'- id: read\n  run: echo "title=$RAW" >> "$GITHUB_OUTPUT"\n  env:\n    RAW: {TITLE}\n'


@pytest.mark.parametrize(
    "text",
    [
        workflow(f"{USE}\n  env:\n    TITLE: {TITLE}"),
        workflow(USE, job=f"env:\n  TITLE: Re {TITLE}"),
        workflow(USE, top=f"on: [issues]\nenv:\n  TITLE: {TITLE}"),
        workflow(f"{USE}\n  env:\n    TITLE: ${{{{ env['RAW'] }}}}", job=f"env:\n  RAW: {TITLE}"),
        workflow(f"{USE}\n  env: *shared", top=f"on: issues\nenv: &shared\n  TITLE: {TITLE}"),
        workflow(f'- run: echo "TITLE=$RAW" >> $GITHUB_ENV\n{USE}', job=f"env:\n  RAW: {TITLE}"),
        workflow(f"{EXPORT}{USE}\n  env:\n    TITLE: ${{{{ steps.read.outputs.title }}}}"),
        workflow(
            f"{USE}\n  env:\n    TITLE: ${{{{ matrix.a }}}}", f"strategy:\n  matrix:\n    a: ['{TITLE}']"
        ),
        workflow(USE, job="needs: first\nenv:\n  TITLE: ${{ needs.first.outputs.text }}")
        + "  first:\n    runs-on: ubuntu-latest\n"
        + f"    outputs:\n      text: {TITLE}\n    steps:\n      - run: a\n",
    ],
    ids=["step", "job", "workflow", "chain", "alias", "GITHUB_ENV", "step output", "matrix", "job output"],
)
def test_outsiders_text_is_followed_to_the_script(text):
    assert loud(text) == blocked(USE)


def test_a_variable_counts_only_where_it_is_in_force():
    assert loud(workflow(f"{USE}\n  env:\n    TITLE: fixed", job=f"env:\n  TITLE: {TITLE}")) == []
    assert loud(workflow(f"- run: a\n  env:\n    TITLE: {TITLE}\n{USE}")) == []


def test_a_change_that_only_fills_the_variable_is_blamed():
    old = workflow(USE, job="env:\n  TITLE: fixed")
    new = old.replace("fixed", TITLE)
    assert loud(new, old) == blocked(USE)
    assert loud(new + "# A comment.\n", new) == []


def test_an_actions_input_is_followed_from_its_default():
    step = "- run: echo ${{ inputs.text }}"
    action = f"inputs:\n  text:\n    default: {TITLE}\nruns:\n  using: composite\n  steps:\n    {step}\n"
    assert loud(action + "      shell: bash\n", path="greet/action.yml") == blocked(step)


def test_json_is_safe_only_where_it_stays_data():
    script = "- uses: actions/github-script@v7\n  with:\n    script: |\n      "
    dump = "${{ toJSON(github.event.issue) }}"
    assert loud(workflow(f"{script}const issue = {dump};")) == []
    assert loud(workflow(f"- run: |\n    cat <<'END'\n    {dump}\n    END")) == []
    assert loud(workflow(f"{script}log(`a: {dump}`);")) == blocked(f"log(`a: {dump}`);")


WEAKNESS = "ACTIONS_ALLOW_UNSECURE_COMMANDS: true"
UNUSUAL_STEPS = [
    '- uses: actions/cache@v4\n  with:\n    path: "${{\n      runner.temp\n    }}"',
    "- uses: acme/serve@v1\n  with: {port: 1, address: :8080}",
    "- run: echo \x1b[31m",
]


@pytest.mark.parametrize("unusual", UNUSUAL_STEPS)
def test_an_unusual_layout_loses_no_rule(unusual):
    text = workflow(f"{unusual}\n{INJECTION}", job=f"env:\n  {WEAKNESS}")
    assert loud(text) == [*blocked(INJECTION), ("workflow-weakness", "warning", "env:")]
    clean = review({PATH: workflow(unusual)})
    assert (clean.verdict, clean.findings, clean.files[0].coverage) == ("success", (), "full")


def test_a_workflow_that_zizmor_refuses_keeps_its_blocking_rules_and_says_so():
    checkout = "- uses: actions/checkout@v4\n  with:\n    ref: ${{ github.event.pull_request.head.sha }}"
    text = workflow(f"{checkout}\n- new-kind-of-step: a\n{INJECTION}", top="on: pull_request_target")
    assert loud(text) == [*blocked(INJECTION), ("dangerous-trigger", "warning", "on: pull_request_target")]
    (file,) = review({PATH: text}).files
    assert (file.coverage, file.reason) == ("text", "zizmor could not read it")


def test_an_old_problem_in_the_yaml_hides_no_new_injection():
    old = workflow("- run: a", top="name: a\nname: b\non: issues")
    assert loud(old.replace("- run: a", INJECTION), old) == blocked(INJECTION)


def test_a_workflow_that_no_rule_could_read_does_not_pass():
    report = review({PATH: workflow(INJECTION, job="a: " + "[" * 300 + "]" * 300)})
    assert (report.verdict, report.files[0].coverage) == ("error", "unread")
