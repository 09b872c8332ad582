"""What the linters say of action.yml and the example workflows, and how inputs are read."""

import argparse
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from pullgate_cli.action.inputs import BadInput, read_inputs
from pullgate_cli.commands import ci
from tests.support.actions_runner import ACTION, ROOT

EXAMPLES = sorted([*ROOT.glob("docs/examples/*.yml"), *ROOT.glob(".github/workflows/*.yml")])


def inputs(*arguments):
    ci.add_arguments(parser := argparse.ArgumentParser())
    return read_inputs(parser.parse_args(arguments))


def test_zizmor_passes():
    command = [Path(sys.executable).with_name("zizmor"), "--offline", "--strict-collection"]
    ran = subprocess.run([*command, ROOT / "action.yml", *EXAMPLES], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_actionlint_passes(tmp_path):
    places = os.pathsep.join(
        [os.environ["PATH"], *map(str, ROOT.glob(".tools/*/bin")), str(ROOT / ".tools/bin")]
    )
    if not (actionlint := shutil.which("actionlint", path=places)):
        pytest.skip("actionlint is not installed")
    # It checks an action's metadata, inputs and outputs only where a workflow uses it by a local path.
    (tmp_path / ".git").mkdir()
    (workflows := tmp_path / ".github/workflows").mkdir(parents=True)
    shutil.copy(ROOT / "action.yml", tmp_path)
    for example in EXAMPLES:
        shutil.copy(example, workflows)
        local = example.read_text().replace("OWNER/pullgate@" + "0" * 40, "./")
        (workflows / f"local-{example.name}").write_text(local)
    ran = subprocess.run([actionlint], cwd=tmp_path, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stdout + ran.stderr


def test_the_manual_lists_every_input_and_output():
    manual = (ROOT / "docs/action.md").read_text()
    assert [name for name in (*ACTION["inputs"], *ACTION["outputs"]) if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "text", ["a b,c", " a b , c, ", "a b\nc\n", "a b\r\n\r\nc\r\n", "[a b, c]", '["a b", "c"]', "- a b\n- c"]
)
def test_a_list_can_be_written_in_any_usual_way(text):
    assert inputs(f"--labels={text}").settings == {"review": {"labels": ("a b", "c")}}


@pytest.mark.parametrize("option", ["task", "engine", "fail-on", "blocking", "post-check", "wait-minutes"])
def test_a_wrong_value_names_its_input(option):
    with pytest.raises(BadInput, match=f"{option} is wrong.*maybe"):
        inputs(f"--{option}=maybe")
