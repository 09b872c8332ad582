"""Describes the rules, for the terminal and for docs/rules.md."""

import re
from collections.abc import Iterator, Sequence

from pullgate.analysis.rule import Rule, Sample
from pullgate.analysis.secrets import mask
from pullgate_cli.render.colour import paint
from pullgate_cli.render.terminal import printable

_MAX_SAMPLE_LINES = 15
_MAX_SAMPLE_WIDTH = 120
_INTRODUCTION = """\
# Rules

<!-- Generated: pullgate rules --format markdown > docs/rules.md -->

An `error` fails the check, a `warning` is a comment, and an `info` appears only in a summary.
`pullgate rules ID` explains a rule, and `--only` takes an id or a group. To change a severity, switch a
rule off or add your own, see [Configure a repository](configuration.md).
"""
GATE_FINDINGS = {
    "invalid-config": "The change leaves the settings file invalid, which would stop every later review.",
    "ledger-deleted": "The feature ledger's log is gone.",
    "ledger-rewritten": "An event that the base branch's log has is gone or changed.",
    "ledger-corrupt": "The log breaks one of the ledger's rules.",
    "ledger-projection": "`feature_list.json` is missing, or disagrees with the log.",
    "ledger-check-failed": "A feature becomes `passing`, but its check did not succeed.",
    "ledger-unchecked": "An agent makes a feature `passing` that names no CI check.",
    "ledger-own-check": "A feature that becomes `passing` names Pullgate's own check as its proof.",
    "ledger-verification-changed": "A feature's command or check changes, or a file that its command uses.",
    "ledger-workflow-changed": "A feature with a check becomes `passing` while a CI definition changes.",
    "linter-results-missing": "A linter failed the commit, and this run of the Action lacks its results.",
}
GATE_NOTE = "The gate reports this itself: no setting or ignore comment silences it."


def shown_samples(samples: Sequence[Sample]) -> tuple[Sample, ...]:
    """Return the samples that are short enough to read, masked so that none looks like a token."""
    return tuple(
        Sample(
            sample.path,
            mask(sample.text),
            sample.before and mask(sample.before),
            sample.earlier and mask(sample.earlier),
        )
        for sample in samples
        if sample.text.count("\n") <= _MAX_SAMPLE_LINES
        and all(len(line) <= _MAX_SAMPLE_WIDTH for line in sample.text.splitlines())
    )


def listing(rules: Sequence[Rule]) -> str:
    """List the rules by group, one on each line."""
    width = max(len(rule.id) for rule in rules)
    lines = []
    for group, members in _groups(rules).items():
        lines.append(paint(group, "bold"))
        lines += [f"  {r.id:{width}}  {paint(f'{r.severity:7}', r.severity)}  {r.message}" for r in members]
        lines.append("")
    return "\n".join([*lines, paint("`pullgate rules ID` explains one.", "dim")])


def explanation(rule: Rule) -> str:
    """Explain one rule, with samples, for the terminal."""
    lines = [f"{paint(rule.id, 'bold')} ({paint(rule.severity, rule.severity)}, {rule.group})", rule.message]
    lines += ["", f"{paint('Why:', 'bold')} {rule.why}", f"{paint('Fix:', 'bold')} {rule.remedy}"]
    for paragraph in rule.details:
        lines += ["", paragraph]
    for label, sample in _examples(rule, each=2):
        lines += ["", paint(f"{label} in {sample.path}{_when(sample)}:", "bold")]
        lines += [f"    {paint(line)}" for line in (sample.earlier or sample.text).splitlines()]
    return "\n".join([*lines, "", paint(f"To pass one line: pullgate: ignore[{rule.id}] REASON", "dim")])


def reference_page(rules: Sequence[Rule]) -> str:
    """Write the rules' part of docs/rules.md."""
    groups = _groups(rules)
    lines = [_INTRODUCTION, "| Rule | Group | Severity | Reports |", "|---|---|---|---|"]
    for rule in (rule for members in groups.values() for rule in members):
        message = _prose(rule.message).replace("|", "\\|")
        lines.append(f"| [`{rule.id}`](#{rule.id}) | {rule.group} | {rule.severity} | {message} |")
    for group, members in groups.items():
        lines += ["", f"## {group.capitalize()}"]
        for rule in members:
            lines += ["", f"### {rule.id}", "", _prose(f"{rule.message} {rule.why}")]
            lines += ["", f"**Fix:** {_prose(rule.remedy)}"]
            for paragraph in rule.details:
                lines += ["", _prose(paragraph)]
            for label, sample in _examples(rule, each=1):
                # Indented, a sample's conflict marker or fence is not one in this page.
                code = [
                    f"    {line}".rstrip() for line in printable(sample.earlier or sample.text).splitlines()
                ]
                lines += ["", f"{label} in `{sample.path}`{_when(sample)}:", "", *code]
    return "\n".join(lines)


def gate_section() -> str:
    """Write the section of docs/rules.md on the findings that are no rule's."""
    lines = ["", "## The gate's own findings", ""]
    lines += ["No setting or ignore comment silences these. See also [the feature ledger](discipline.md)."]
    lines += ["", "| Finding | Reports |", "|---|---|"]
    return "\n".join([*lines, *(f"| `{name}` | {meaning} |" for name, meaning in GATE_FINDINGS.items())])


def _prose(text: str) -> str:
    """Escape each `<` outside code, which Markdown would take for HTML."""
    return re.sub(r"(`[^`]*`)|<", lambda match: match[1] or "&lt;", text)


def _when(sample: Sample) -> str:
    return ", when a later commit of the change removes it" if sample.earlier else ""


def _groups(rules: Sequence[Rule]) -> dict[str, list[Rule]]:
    groups: dict[str, list[Rule]] = {}
    for rule in rules:
        groups.setdefault(rule.group, []).append(rule)
    return groups


def _examples(rule: Rule, each: int) -> Iterator[tuple[str, Sample]]:
    for label, samples in (("Reported", rule.matches), ("Not reported", rule.passes)):
        whole_files = [sample for sample in shown_samples(samples) if sample.before is None and sample.text]
        yield from ((label, sample) for sample in whole_files[:each])
