"""Runs `pullgate rules`, which lists and explains the built-in rules."""

import argparse
import difflib

import msgspec

from pullgate.analysis.catalog import RULES
from pullgate.analysis.rule import Rule
from pullgate.errors import PullgateError
from pullgate_cli.render.languages_text import languages_section
from pullgate_cli.render.output import add_format, print_json
from pullgate_cli.render.rules_text import (
    GATE_FINDINGS,
    GATE_NOTE,
    explanation,
    gate_section,
    listing,
    reference_page,
    shown_samples,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("id", metavar="ID", nargs="?", help="a rule to explain, or a group to list")
    add_format(parser, "markdown")


def run(args: argparse.Namespace) -> int:
    """Explain one rule, or list a group or all of them."""
    wanted = args.id and args.id.lower()
    if wanted in GATE_FINDINGS:
        if args.format == "json":
            print_json({"id": wanted, "group": "gate", "message": GATE_FINDINGS[wanted]})
        else:
            print(wanted, GATE_FINDINGS[wanted], "", GATE_NOTE, sep="\n")
        return 0
    rules = [rule for rule in RULES.values() if not wanted or wanted in (rule.id, rule.group)]
    if not rules:
        close = difflib.get_close_matches(wanted, [*RULES, *(rule.group for rule in RULES.values())], n=1)
        hint = f"Did you mean `{close[0]}`?" if close else "`pullgate rules` lists them."
        raise PullgateError(f"There is no rule or group `{args.id}`.", hint)
    if args.format == "json":
        print_json(_fields(RULES[wanted]) if wanted in RULES else [_fields(rule) for rule in rules])
    elif args.format == "markdown":
        print(reference_page(rules))
        if not wanted:
            print(gate_section())
            print(languages_section(rules))
    else:
        print(explanation(RULES[wanted]) if wanted in RULES else listing(rules))
    return 0


def _fields(rule: Rule) -> Rule:
    return msgspec.structs.replace(
        rule, matches=shown_samples(rule.matches), passes=shown_samples(rule.passes)
    )
