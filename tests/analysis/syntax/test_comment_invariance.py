"""No comment raises or lowers a finding, short of an ignore comment."""

import pytest

from pullgate.analysis.languages import registry
from pullgate.analysis.syntax import engine
from pullgate.analysis.syntax.catalog import RULES
from pullgate.change.compare import compare_files

REMARK = "if insecure, legacy or localhost: best effort to close the cache, log it or raise; a password token"
# A comment in a handler is how an author explains why it drops the error.
EXPLAINABLE = ("swallowed-error", "dropped-error")
COMMENT_BLIND = [rule for rule in RULES if rule.id not in EXPLAINABLE]
HASH_LANGUAGES = ("python", "ruby", "shell", "yaml", "workflow")


def with_remarks(sample):
    """Put a comment above each line that starts outside every string."""
    language, text = registry.language_of(sample.path, b""), sample.text.encode()
    root = registry.parse(language, text)
    mark = "#" if language in HASH_LANGUAGES else "//"
    lines, start = [], 0
    for line in text.splitlines(keepends=True):
        around = root.descendant_for_byte_range(max(0, start - 1), start + 1).type
        is_text = any(kind in around for kind in ("string", "heredoc", "jsx", "comment"))
        if start and not is_text and not lines[-1].endswith(b"\\\n"):
            lines.append(f"{mark} {REMARK}\n".encode())
        lines.append(line)
        start += len(line)
    return b"".join(lines)


def has_grammar(sample):
    language = registry.language_of(sample.path, sample.text.encode())
    return language not in (None, "json") and registry.all_languages()[language].grammar is not None


@pytest.mark.parametrize("rule", COMMENT_BLIND, ids=lambda rule: rule.id)
def test_comments_change_nothing_in_a_rules_samples(rule):
    samples = [sample for sample in rule.matches + rule.passes if has_grammar(sample) and not sample.before]

    def severities(write):
        files = {f"{index}/{sample.path}": write(sample) for index, sample in enumerate(samples)}
        outcomes = engine.start(compare_files({}, files), [rule.id]).result()
        return [[hit.severity for hit in outcomes[path].hits] for path in files]

    pairs = zip(severities(lambda sample: sample.text.encode()), severities(with_remarks), strict=True)
    assert [
        sample.text for sample, (plain, remarked) in zip(samples, pairs, strict=True) if plain != remarked
    ] == []
