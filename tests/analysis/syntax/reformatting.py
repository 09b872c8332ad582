"""Rewrites code at random without changing its tree: blanks, line breaks, comments, quotes and commas."""

import re
from itertools import pairwise

from pullgate.analysis.languages import registry

REMARK = b"if insecure, legacy or localhost: close the cache, log it, return or raise; a password token"
JAVASCRIPT = ("javascript", "typescript", "tsx")
BRACKETED = (
    "argument_list",
    "arguments",
    "parameters",
    "formal_parameters",
    "list",
    "dictionary",
    "array",
    "object",
)
VERBATIM = re.compile(r"^(?!concatenated).*string|regex|heredoc|char|comment|text|token_tree|preproc")


def tokens_of(node):
    if node.child_count and not VERBATIM.search(node.type):
        return [token for child in node.children for token in tokens_of(child)]
    return [node] if node.text.strip() else []


def shape_of(language, text):
    """The tree without its comments, or None if the text doesn't parse."""
    root = registry.parse(language, text)
    return None if root.has_error else re.sub(r" \(\w*comment\)", "", str(root))


def reformatted(language, text, chance, remark=REMARK):
    """Try a random edit at each token, from the last back, and keep those that leave the tree alone."""
    shape = shape_of(language, text)
    if shape is None:
        return text
    tokens = tokens_of(registry.parse(language, text))
    for left, right in reversed(list(pairwise(tokens))):
        written = text[left.end_byte : right.start_byte]
        token = _restyled(language, left, right, chance)
        edited = text[: left.start_byte] + token + _gap(language, left, right, written, chance, remark)
        edited += text[right.start_byte :]
        if edited != text and shape_of(language, edited) == shape:
            text = edited
    return re.sub(rb"(?m)^(?:    )+", lambda indent: b"\t" * (len(indent[0]) // 4), text)


def _restyled(language, token, following, chance):
    text = token.text
    has_equal_quotes = language == "python" or language in JAVASCRIPT
    if token.type == "string" and has_equal_quotes and text.count(b'"') == 2 and b"'" not in text:
        return text.replace(b'"', b"'")
    if text == b";" and language in JAVASCRIPT and chance.random() < 0.5:
        return b""
    ends_list = following.parent.type in BRACKETED and following.type in (")", "]", "}")
    if has_equal_quotes and ends_list and token.type not in ("(", "[", "{", ",", "comment"):
        return text + b","
    return text


def _gap(language, left, right, written, chance, remark):
    if remark:
        remark = (b"  # " if language in ("python", "ruby") else b" // ") + remark
    if "comment" in left.type or "comment" in right.type or "jsx_text" in (left.type, right.type):
        return written
    if b"\n" in written:
        return chance.choice([written, b"\n" + written, remark + written, b"\n" + remark + written])
    choices = [b"", b" ", b"  "]
    if re.fullmatch(rb"\w\w", left.text[-1:] + right.text[:1]):
        choices.remove(b"")
    if language != "python" or _is_in_brackets(left, right):
        choices += [b"\n          ", remark + b"\n"]
    return chance.choice(choices)


def _is_in_brackets(left, right):
    holder = left.parent
    while holder and (holder.type not in BRACKETED or holder.end_byte < right.end_byte):
        holder = holder.parent
    return holder is not None


def with_other_locals(language, text, chance):
    """Give a random name to each variable that a function assigns, unless a member or a label shares it."""
    tokens = tokens_of(registry.parse(language, text))
    # A leading underscore is how an author says that a variable is unused on purpose.
    assigned = {token.text for token in tokens if _is_assigned_local(token) and token.text[:1] != b"_"}
    for name in sorted(assigned):
        if not re.search(rb"""[.'"]%b\b|\b%b=""" % (name, name), text):
            text = re.sub(rb"\b%b\b" % name, b"v%d" % chance.randrange(10**6), text)
    return text


def _is_assigned_local(token):
    holder = token.parent
    if token.type != "identifier" or holder.type not in ("assignment", "variable_declarator"):
        return False
    is_target = holder.children[0] == token
    while holder and "function" not in holder.type:
        holder = holder.parent
    return is_target and holder is not None
