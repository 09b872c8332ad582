"""Declares the rules for code that works when it is first tried, and fails on another input or machine."""

from pullgate.analysis.rule import Rule
from pullgate.analysis.rules.samples import go, javascript, python, shell

RULES = (
    Rule(
        id="async-mistake",
        group="bugs",
        severity="warning",
        message="This doesn't run, wait or fail when it seems to.",
        why="The work is lost, its failure goes unseen, or everything else waits for it.",
        remedy="Write it as the message says.",
        matches=(
            python("import asyncio", "async def pay(order):", "    asyncio.create_task(order.pay())"),
            javascript("const late = orders.filter(async (order) => await isLate(order));"),
            go("go func() {", "group.Add(1)", "defer group.Done()", "}()"),
        ),
        passes=(
            python("import asyncio", "async def pay(order):", "    await asyncio.create_task(order.pay())"),
        ),
    ),
    Rule(
        id="date-mistake",
        group="bugs",
        severity="warning",
        message="This date or time is wrong for some days or time zones.",
        why="A test that runs at one time and in one zone doesn't show it.",
        remedy="Write it as the message says.",
        matches=(
            python("def age(start, end):", "    return (end - start).seconds"),
            javascript("const day = `${now.getFullYear()}-${now.getMonth()}`;"),
        ),
        passes=(python("def age(start, end):", "    return (end - start).total_seconds()"),),
    ),
    Rule(
        id="regex-mistake",
        group="bugs",
        severity="warning",
        message="This regular expression doesn't match what it seems to.",
        why="Some inputs are wrongly accepted or missed.",
        remedy="Write it as the message says.",
        matches=(
            python("import re", 'WORD = re.compile("\\bsale\\b")'),
            javascript("const CODE = /^\\d+$/g;", "const isCode = (text) => CODE.test(text);"),
        ),
        passes=(python("import re", 'WORD = re.compile(r"\\bsale\\b")'),),
    ),
    Rule(
        id="not-portable",
        group="bugs",
        severity="warning",
        message="This works on one machine or system, and fails on another.",
        why="The author doesn't see the failure, and someone else does.",
        remedy="Write it as the message says, or turn this rule off if the project runs on one system only.",
        details=(
            "In product code, a file that is opened without an encoding is a warning if it holds prose. It "
            "is `info` if the module only names an encoding elsewhere.",
        ),
        matches=(
            python("def intro(folder):", '    return (folder / "README.md").read_text()'),
            javascript("const here = new URL(import.meta.url).pathname;"),
            shell("#!/bin/sh", "source ./settings"),
        ),
        passes=(shell("#!/bin/bash", "source ./settings"),),
    ),
    Rule(
        id="missing-timeout",
        group="bugs",
        severity="warning",
        message="This request has no timeout.",
        why="A server that stops answering makes the caller wait for ever.",
        remedy="Pass `timeout=`.",
        details=(
            "This covers Python's `requests` and `urlopen`, in product code. In a module that can be run "
            "as a program, it is `info`.",
        ),
        matches=(python("import requests", 'RATES = requests.get("https://example.com/rates")'),),
        passes=(python("import requests", 'RATES = requests.get("https://example.com/rates", timeout=9)'),),
    ),
    Rule(
        id="shell-mistake",
        group="bugs",
        severity="warning",
        message="The shell reads this otherwise than it was meant.",
        why="The script ends early, or goes on with a wrong value.",
        remedy="Write it as the message says.",
        matches=(
            shell("set -e", "count=0", "((count++))"),
            shell("set -u", 'if [ -z "$TARGET" ]; then exit 1; fi'),
        ),
        passes=(shell("set -u", 'if [ -z "${TARGET:-}" ]; then exit 1; fi'),),
    ),
)
