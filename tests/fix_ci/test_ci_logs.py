"""Which lines of an Actions log are shown."""

import base64
import random
import textwrap

import pytest

from pullgate.fix_ci.excerpt import MAX_LOG_CHARS, log_excerpt
from tests.support.tokens import token

NOISE = [f"collected item number {number}" for number in range(500)]
EXIT = "##[error]Process completed with exit code 1."


def step(command, lines, minute=0):
    header = [
        f"##[group]Run {command}",
        "shell: /usr/bin/bash -e {0}",
        "env:",
        "  MODE: quiet",
        "##[endgroup]",
    ]
    return "".join(f"2026-03-01T10:{minute:02}:00.1234567Z {line}\r\n" for line in [*header, *lines]).encode()


@pytest.mark.parametrize(
    "error",
    [
        "E       assert 3 == 4",
        "pkg/cmd/kubectl/cfg/http/tls_cfg.go:3:1: undefined: _get_werkzeug_version",
        "--- FAIL: TestTotal (0.00s)",
        "./cart.go:12:2: undefined: total",
        "src/cart.ts(4,7): error TS2322: Type 'string' is not assignable to type 'number'.",
        "error[E0308]: mismatched types",
        "[ERROR] Failed to execute goal",
        "  ● cart › adds up",  # noqa: RUF001
        "  12:5  error  'total' is not defined  no-undef",
        "java.lang.NullPointerException: cart",
    ],
)
def test_an_error_deep_in_the_failing_step_is_found(error):
    log = b"".join(
        [
            b"\xef\xbb\xbf" + step("make deps", ["ERROR: a harmless one"]),
            step("make test", [*NOISE, f"\x1b[31;1m{error}\x1b[0m", "its detail", *NOISE, "1%\r99%", EXIT]),
            step("make logs", NOISE),
        ]
    )
    excerpt = log_excerpt(log)
    lines = excerpt.split("\n")
    assert lines[0] == "Run make test" and lines[-2:] == ["99%", "Error: Process completed with exit code 1."]
    assert f"{error}\nits detail" in excerpt and len(lines) < 40
    assert not any(word in excerpt for word in ("harmless", "MODE", "2026", "\x1b", "\r", "##["))


def test_a_step_that_was_allowed_to_fail_is_passed_over():
    log = step("lint", ["style", EXIT], minute=1) + step("test", ["the cause", EXIT], minute=2)
    assert log_excerpt(log, "2026-03-01T10:02:00Z").split("\n")[:2] == ["Run test", "the cause"]


def test_secrets_are_masked_even_when_coloured_or_cut_off():
    body = textwrap.wrap(base64.b64encode(random.Random(1).randbytes(4800)).decode(), 64)
    key = [f"-----{edge} RSA PRIVATE KEY-----" for edge in ("BEGIN", "END")]
    coloured = f"{token()[:10]}\x1b[1m{token()[10:]}"
    excerpt = log_excerpt(step("deploy", [key[0], *body, key[1], coloured, "x " * 140 + token(), EXIT]))
    assert "[masked-by-pullgate]" in excerpt
    assert not [each for each in (*body, token()[4:18], token()[20:]) if each in excerpt]


def test_any_log_gives_a_bounded_excerpt():
    assert log_excerpt(b"") == ""
    assert log_excerpt(b"no runner \xff here") == "no runner \ufffd here"
    for lines in (["Error: " + "word " * 400] * 2000, ["a" * 3_000_000]):
        excerpt = log_excerpt(step("test", [*lines, EXIT]))
        assert len(excerpt) < MAX_LOG_CHARS + 1000 and excerpt.endswith("exit code 1.")
