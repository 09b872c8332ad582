"""Runs action.yml's own steps the way GitHub's runner does."""

import contextlib
import io
import itertools
import json
import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path
from unittest import mock

import yaml

from pullgate_cli.main import main
from tests.support.stack import CREDENTIAL, environment

ROOT = Path(__file__).parents[2]
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
_EXPRESSION = re.compile(r"\$\{\{ (.+?) \}\}")


class Runner:
    """Its virtual environment starts out seeing the tests' own libraries, so that pip has none to fetch."""

    def __init__(self, github, directory):
        self.github, self.directory, self._jobs = github, directory, itertools.count()
        self.temp = directory / "temp"
        venv = self.temp / "pullgate-venv"
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
        (packages,) = venv.glob("lib/*/site-packages")
        (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
        (venv / "requirements.lock").write_bytes((ROOT / "requirements.lock").read_bytes())

    def job(self, repo, event, payload, *, token=None, env=None, **inputs):
        folder = self.directory / f"job-{next(self._jobs)}"
        token = token or self.github.actions_token(repo)
        return Job(self, folder, repo, event, payload, token, env or {}, inputs)

    def on_pull(self, pull, **options):
        return self.job(pull.repository, "pull_request", pull.payload("synchronize"), **options)

    def on_comment(self, comment, **options):
        return self.job(comment.repository, comment.event, comment.payload(), **options)


class Job:
    def __init__(self, runner, folder, repo, event, payload, token, env, inputs):
        self.workspace, self._folder, self._token = folder / "workspace", folder, token
        self.workspace.mkdir(parents=True)
        (folder / "event.json").write_text(json.dumps(payload))
        given = {name.replace("_", "-"): str(value) for name, value in inputs.items()}
        self._given = given
        assert given.keys() <= ACTION["inputs"].keys()
        defaults = {name: each["default"] for name, each in ACTION["inputs"].items()} | {"token": token}
        self._context = {f"inputs.{name}": value for name, value in (defaults | given).items()}
        self._env = environment(retry_base=0.02) | {
            # As in a job that installs its own project first.
            "PYTHONPATH": str(self.workspace),
            "PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin",
            "CI": "true",
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(ROOT),
            "GITHUB_API_URL": runner.github.api_url,
            "GITHUB_SERVER_URL": runner.github.web_url,
            "GITHUB_REPOSITORY": repo.full_name,
            "GITHUB_SHA": "f" * 40,
            "GITHUB_EVENT_NAME": event,
            "GITHUB_EVENT_PATH": str(folder / "event.json"),
            "GITHUB_WORKSPACE": str(self.workspace),
            "GITHUB_OUTPUT": str(folder / "output"),
            "GITHUB_STEP_SUMMARY": str(folder / "summary"),
            "RUNNER_TEMP": str(runner.temp),
        }
        del self._env["PYTHONSAFEPATH"]
        self._env |= env

    def run(self):
        return self.start().finish()

    def call(self, *arguments):
        """`pullgate ci` itself, with only GITHUB_TOKEN, and in this process, which is much quicker."""
        argv = ["pullgate", "ci", *arguments, *(f"--{name}={value}" for name, value in self._given.items())]
        env = self._env | {"GITHUB_TOKEN": self._token, "PULLGATE_DATA_DIR": str(self._folder / "data")}
        out, err = io.StringIO(), io.StringIO()
        with (
            mock.patch.dict(os.environ, env, clear=True),
            mock.patch.object(sys, "argv", argv),
            contextlib.chdir(self.workspace),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            self.code = main()
        self.stdout = out.getvalue()
        (self._folder / "log").write_text(self.stdout + err.getvalue())
        self.outputs = self._written()
        return self._checked()

    def start(self):
        """Up to the step that runs Pullgate, which is left running as `process`."""
        install, main, *self._after = ACTION["runs"]["steps"]
        assert self._start(install).wait() == 0, self.log
        self.process = self._start(main)
        return self

    def finish(self):
        self.code = self.process.wait(120)
        for step in self._after:
            assert step["if"] == "always()"
            assert self._start(step).wait(60) == 0, self.log
        self._context |= {f"steps.run.outputs.{name}": value for name, value in self._written().items()}
        self.outputs = {name: self._expand(each["value"]) for name, each in ACTION["outputs"].items()}
        return self._checked()

    def _written(self):
        return dict(line.split("=", 1) for line in self._read("output").splitlines())

    def _checked(self):
        self.summary = self._read("summary")
        assert "Traceback" not in self.log, self.log
        assert not CREDENTIAL.search((self.log + self.summary).encode())
        return self

    @property
    def log(self):
        return self._read("log")

    @property
    def report(self):
        return json.loads(Path(self.outputs["report-json"]).read_text())

    def _read(self, name):
        return (self._folder / name).read_text() if (self._folder / name).exists() else ""

    def _expand(self, text):
        def value(match):
            name, _, fallback = match[1].partition(" || ")
            return self._context.get(name) or fallback.strip("'")

        return _EXPRESSION.sub(value, text)

    def _start(self, step):
        assert step["shell"] == "bash" and "${{" not in step["run"]
        script = self._folder / "step.sh"
        script.write_text(step["run"])
        env = self._env | {name: self._expand(value) for name, value in step["env"].items()}
        command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", script]
        with (self._folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, env=env, cwd=self.workspace, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
