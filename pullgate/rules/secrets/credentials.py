"""Finding credentials that have no format: literals under a telling name, in a URL or in a header."""

import re
from collections.abc import Iterator

from pullgate.rules.patterns import compiled, matches
from pullgate.rules.secrets.formats import NAMED_FORMATS
from pullgate.rules.secrets.randomness import is_patterned, is_placeholder, is_random, is_wordy
from pullgate.rules.secrets.secret import Grade, Secret

_KEYWORD = r"(?i:pass(?:word|wd|phrase)?|pwd|secret|token|key(?:_base)?|auth|credentials?)"
_ASSIGNS = (
    r"""(?:\\?["'`]\]?)?[ \t]*(?::=|=>|===?|=|:|:[ \t]*&?(?:'static )?(?i:str|string)[ \t]*=|[ \t]string =)"""
    r"""|["'],|["'] value=|>|\("""
)
_VALUE = r"[!#-&(-\[\]-_a-~]"
_UNQUOTED = r"[!#$%*+\-./0-9:=?@A-Z^_a-z~]"
ASSIGNMENT_CUE = rf"""{_KEYWORD}(?:{_ASSIGNS})[ \t]*(?:[bru@]?\\?["'`])?{_VALUE}{{6}}"""
_ASSIGNMENT = (
    rf"""(?m)({_KEYWORD})(?:(?:{_ASSIGNS})[ \t]*[bru@]?\\?["'`]({_VALUE}{{6,}})\\?["'`]"""
    rf"""|(?:["']?[ \t]*=|:[ \t]|>)[ \t]*({_UNQUOTED}{{6,}})(?:[\s;&"'`\\]|</|$))"""
)
URL_CUE = r"""://[^\s/:@"']*:[^\s/@"']+@"""
_URL = r"""://([^\s/:@"']*):([^\s/"'<>`]{3,})@([\w.\[-]+)"""
HEADER_CUE = r"(?:[Bb]earer|Basic|[Tt]oken) [A-Za-z0-9+/._~-]{8}"
_HEADER = r"""(?:[Bb]earer|(?i:authorization)["':=, ]{1,6}(?:Basic|[Tt]oken)) ([A-Za-z0-9+/._~-]{16,}=*)"""

_NAME_BYTES = bytes(byte for byte in range(128) if chr(byte).isalnum()) + b"_.-"
_NAME_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_HOLDS_PASSWORD = re.compile(
    r"(?:pass(?:word|wd|phrase)|(?:^|_)secret|_pwd|(?:db|smtp|mail|admin|user|sql|redis|ftp|root)_?pass"
    r"|(?:api|secret|access)_?key(?:_base)?|(?:api|auth|access)_?token|(?:client|app|jwt)secret)$"
)
_HOLDS_TOKEN = re.compile(
    r"(?:token|credentials?|(?:^|_)(?:auth|pwd|pass)"
    r"|(?:private|signing|encryption|master|license|app|application|auth|account|service|admin|hmac|jwt"
    r"|aes|deploy|subscription|consumer|client)_?key)$"
)
_HOLDS_NO_SECRET = re.compile(
    r"(?:^|_)(?:public|publishable|pub|site|page|next|continuation|sync|csrf|xsrf|cancel|idempotency|hashed"
    r"|encrypted|example|sample|dummy|fake|mock|test|invalid|wrong|bad|search|docsearch|algolia)(?:_|$)"
)
_REFERENCE = re.compile(
    rb"^[$%@:#&*!<\[({~/.^-][A-Za-z_{(/.$<\[-]+\d?[^\w]*$|^[/~.]|\$[{(]|\{[{\w.]*\}|#\{|<[\w%-]+>|%[sdv(]\b"
    rb"|\*{3}|\.{3}|://|^\$[A-Z_][A-Z0-9_]*$|^%\w+%$|^\$(?:2[aby]|argon2\w*|[156]|apr1)\$|^(?:pbkdf2|sha\d+)[_:$-]"
    rb"|^ENC[(\[]|^arn:|^0x[0-9a-fA-F]{40}$|^#[0-9a-fA-F]{3,8}$|\[[\w-]+\]|\w\(.*\)|^[\^~<>=v]*\d+\.[\dx]+\b"
)
# Words and short numbers with something between them: a setting's name, a path, a key binding.
_NAME_LIKE = re.compile(
    rb"[@$_:-]*[A-Za-z]+\d{0,3}[A-Za-z]*(?:[-_./:+=,|]+(?:[A-Za-z]+\d{0,3}[A-Za-z]*|\d{1,2}))+_*"
    rb"|(?:[A-Z]?[a-z]+|[A-Z]+)\d{1,5}(?:[A-Z][a-z]{2,})+|(?i:[a-z]*(?:password|secret|token|key)\d)"
)
_STAND_IN = re.compile(rb"(?i:(?:my|the|some)?[-_]?(?:pass(?:word|wd)?|pwd|secret|token|key|ba[rz]|x+))")
_NOT_REMOTE = re.compile(
    rb"[^.]*|127\..*|0\.0\.0\.0|.*\.(?:local|localhost|test|invalid|example)|host\.docker\.internal"
    rb"|(?:.*\.)?(?:example|domain|host|server|proxy|foo)\.\w+"
)
_NAME_LIMIT = 64


def find_assignments(data: bytes) -> Iterator[Secret]:
    for match in matches(_ASSIGNMENT, data):
        group = 2 if match[2] else 3
        value = match[group]
        if value.isalpha() and len(value) < 16:
            continue
        name = _name_ending_at(data, match.end(1))
        if grade := _grade_assignment(name, value):
            label = _provider(name, value) if grade == "random" else None
            yield Secret(
                label or "credential",
                "probable" if label else grade,
                value,
                match.start(group),
                (match.span(group),),
                guessable=grade == "weak",
                unquoted=group == 3 and not label,
            )


def _name_ending_at(data: bytes, end: int) -> str:
    """The name in snake case, whichever case it was written in."""
    before = data[max(0, end - _NAME_LIMIT) : end]
    name = before[len(before.rstrip(_NAME_BYTES)) :].decode()
    return "_".join(_NAME_PART.findall(name)).lower()


def _grade_assignment(name: str, value: bytes) -> Grade | None:
    is_password = _HOLDS_PASSWORD.search(name)
    if not (is_password or _HOLDS_TOKEN.search(name)) or _is_no_value(value):
        return None
    if is_random(value):
        return "made-up" if _HOLDS_NO_SECRET.search(name) else "random"
    return "weak" if is_password and _could_be_password(value) and not _HOLDS_NO_SECRET.search(name) else None


def _is_no_value(value: bytes) -> bool:
    """A placeholder, a template or the name of something else."""
    head = value[:_NAME_LIMIT]
    if is_placeholder(value) or _REFERENCE.search(head):
        return True
    return _NAME_LIKE.fullmatch(head) is not None and is_wordy(head, 0.5)


def _could_be_password(value: bytes) -> bool:
    """Words alone are a label or a field's name far more often than a password."""
    mixed = re.search(rb"[A-Za-z]", value) and re.search(rb"\d|[A-Za-z][!@#$%^&*][A-Za-z]", value)
    return bool(mixed) and not is_patterned(value) and not value.lower().startswith(b"test")


def _provider(name: str, value: bytes) -> str | None:
    for shape in NAMED_FORMATS:
        if re.search(shape.name, name) and compiled(shape.body).fullmatch(value):
            return shape.label
    return None


def find_url_passwords(data: bytes) -> Iterator[Secret]:
    for match in matches(_URL, data):
        user, password, host = match.groups()
        head = password[:_NAME_LIMIT]
        if is_placeholder(head) or _REFERENCE.search(head) or _STAND_IN.fullmatch(head):
            continue
        random, remote = is_random(password), not _NOT_REMOTE.fullmatch(host[:_NAME_LIMIT])
        grade: Grade = "made-up"
        if random or (remote and password != user and _could_be_password(password)):
            grade = "weak" if host in (b"localhost", b"127.0.0.1") else "probable"
        yield Secret("password in a URL", grade, password, match.start(2), (match.span(2),), not random)


def find_header_values(data: bytes) -> Iterator[Secret]:
    for match in matches(_HEADER, data):
        if is_random(match[1]) and not _is_no_value(match[1]):
            # A Basic value looks random, but is only a password in base64.
            yield Secret("credential", "random", match[1], match.start(1), (match.span(1),), guessable=True)
