"""Starts `pullgate` commands as real processes, without importing Pullgate anew for each.

A fresh interpreter spends up to a second on imports. Inside `preloaded()`, which the tests enter, each
command is instead forked from a server that has done them once. Benchmarks don't enter it, so they measure
what users run.
"""

import contextlib
import functools
import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from multiprocessing import forkserver
from multiprocessing.reduction import DupFd
from pathlib import Path
from unittest import mock

from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from pullgate_sandbox.model.accounts import app_key

_is_forking = False


@contextlib.contextmanager
def preloaded():
    """Fork the commands that are started in this block. The server starts with the first of them."""
    global _is_forking
    _is_forking = True
    try:
        yield
    finally:
        _is_forking = False


@functools.cache
def _fork_server():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["tests.support.preload"])
    key = app_key().private_bytes(Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption())
    variables = {"PYTHONPATH": str(Path(__file__).parents[2]), "PULLGATE_PRIVATE_KEY": key.decode()}
    with mock.patch.dict(os.environ, variables):
        forkserver.ensure_running()
    return context


def start(arguments, *, env, stdin, stdout, stderr, cwd=None, module="pullgate_cli", prelude=""):
    """Start `python -m module arguments` on three open files, and return it as `subprocess.Popen` does.

    `prelude` is Python that the process runs first, to plant a fault.
    """
    arguments = [str(argument) for argument in arguments]
    # Only a new interpreter reads PYTHONPATH.
    if not _is_forking or env.get("PYTHONPATH"):
        program = ["-m", module]
        if prelude:
            program = ["-c", f"{prelude}\nimport runpy; runpy.run_module({module!r}, run_name='__main__')"]
        command = [sys.executable, *program, *arguments]
        return subprocess.Popen(command, env=env, cwd=cwd, stdin=stdin, stdout=stdout, stderr=stderr)
    files = [_Inherited(file) for file in (stdin, stdout, stderr)]
    process = _fork_server().Process(target=_run_module, args=(prelude, module, arguments, env, cwd, files))
    process.start()
    return _Fork(process, arguments)


def run(*arguments, env, input=None, timeout=None, **options):
    """Run a command to its end, and return what `subprocess.run` does when it captures text."""
    with (
        tempfile.TemporaryFile("w+") as stdin,
        tempfile.TemporaryFile("w+") as stdout,
        tempfile.TemporaryFile("w+") as stderr,
    ):
        stdin.write(input or "")
        stdin.seek(0)
        process = start(arguments, env=env, stdin=stdin, stdout=stdout, stderr=stderr, **options)
        try:
            process.wait(timeout)
        finally:
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        return subprocess.CompletedProcess(process.args, process.returncode, stdout.read(), stderr.read())


class _Inherited:
    """Hands an open file to the child, where it arrives as a descriptor's number."""

    def __init__(self, file):
        self._file = file

    def __reduce__(self):
        return _detach, (DupFd(self._file.fileno()),)


def _detach(duplicate):
    return duplicate.detach()


class _Fork:
    """Gives a forked process the methods of `subprocess.Popen` that the tests use."""

    def __init__(self, process, arguments):
        self._process = process
        self.args = arguments
        self.pid = process.pid

    @property
    def returncode(self):
        return self._process.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def kill(self):
        self._process.kill()


def _run_module(prelude, module, arguments, env, cwd, descriptors):
    """Become the command. This runs in the forked child."""
    # A collection would otherwise touch, and so copy, every page that is shared with the server.
    gc.freeze()
    for standard, descriptor in enumerate(descriptors):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    sys.stdin = os.fdopen(0, closefd=False)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # So that it is worked out again, from this command's TMPDIR.
    if cwd:
        os.chdir(cwd)
    sys.argv[1:] = arguments
    exec(prelude, {})
    runpy.run_module(module, run_name="__main__")
