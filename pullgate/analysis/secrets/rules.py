"""The rules about secrets, and how much a secret weighs in each kind of file."""

import re
from collections.abc import Iterator

from pullgate.analysis import paths
from pullgate.analysis.finding import Severity
from pullgate.analysis.rule import Hit, Rule, Sample
from pullgate.analysis.secrets.secret import Grade, Secret
from pullgate.analysis.text import FileText

# Samples are put together here, so that no scanner takes this file for a leak.
_NOISE = "".join(
    chr(ord("Aa"[step % 3 % 2]) + step**3 % 101 % 26) + "72"[: step % 4 // 3] for step in range(64)
)
_TOKEN = "sk_live" + "_" + _NOISE[:24]
_KEY_HEADER = "-----BEGIN PRIVATE" + " KEY-----"

HARDCODED_SECRET = Rule(
    id="hardcoded-secret",
    group="secrets",
    severity="error",
    message="A secret is committed here.",
    why="Anyone who can read the repository, a fork or a clone can use it, even after it is deleted.",
    remedy="Revoke it first. Then read its replacement from the environment or a secret store.",
    details=(
        "Every text file is searched, whatever its encoding. A secret is also found in up to three layers "
        "of base64, in a Kubernetes Secret, apart from its name, and split over lines. Placeholders and the "
        "ciphertext of SOPS, Sealed Secrets and the like are not reported.",
        "A token in a provider's format is an error in any file. A private key, a strong password in a "
        "remote URL, or a token that is known only by its shape is an error in product code, a warning in "
        "docs and examples, and `info` in tests. A JSON Web Token or a test-mode key is a warning in "
        "product code.",
    ),
    matches=(
        Sample("app/billing.py", f'stripe.api_key = "{_TOKEN}"\n'),
        Sample("deploy/key.txt", f"{_KEY_HEADER}\n{_NOISE[:64]}\n"),
        Sample("config/app.yml", f"database: postgres://shop:{_NOISE[:18]}@db.acme.io/shop\n"),
    ),
    passes=(
        Sample("app/billing.py", 'stripe.api_key = os.environ["STRIPE_KEY"]\n'),
        Sample("README.md", f"export GITHUB_TOKEN=ghp_{'x' * 36}\n"),
        Sample("app/keys.py", f'HEADER = "{_KEY_HEADER}"\n'),
        Sample("compose.yml", "url: postgres://postgres:postgres@db:5432/shop\n"),
    ),
)
HARDCODED_CREDENTIAL = Rule(
    id="hardcoded-credential",
    group="secrets",
    severity="warning",
    confidence="medium",
    message="A password or key is given as a literal.",
    why="Everyone who can read the code knows it, and changing it takes a release.",
    remedy="Read it from the environment or a secret store, and change it if it is in use.",
    details=(
        "A password is recognised by its name, or by its place in a command, an SQL statement or a fallback "
        "for an environment variable. It is a warning in product code, and at most `info` in docs, examples "
        "and settings for development or CI. Tests draw nothing.",
    ),
    matches=(
        Sample("app/db.py", f'password = "{_NOISE[:10]}"\n'),
        Sample("config/app.yml", f"client_secret: {_NOISE[:32]}\n"),
    ),
    passes=(
        Sample("app/db.py", 'password = os.environ["DB_PASSWORD"]\n'),
        Sample("app/keys.py", "key: Ed25519PrivateKey\n"),
        Sample("app/upgrade.py", 'after = [("authtoken", "0004_alter_token_options")]\n'),
        Sample("config/app.dev.yml", f"password: {_NOISE[:10]}\n"),
        Sample("i18n/nl.json", f'{{"settings.secret": "{_NOISE[:10]}"}}\n'),
        Sample("keybindings.json", '{"key": "ctrl+shift+down"}\n'),
        Sample("tests/test_login.py", f'password = "{_NOISE[:10]}"\n'),
    ),
)
SECRET_IN_HISTORY = Rule(
    id="secret-in-history",
    group="secrets",
    severity="error",
    message="A commit or its message holds a secret that the final files don't.",
    why="The commit was pushed, so the secret can still be read from it, and merging publishes it.",
    remedy="Revoke it. Then rewrite the commit, or have a writer dismiss this finding as revoked.",
    details=(
        "A provider's token is an error, and any other secret a warning. Unless the rule has settings of "
        "its own, it follows the `paths` of `hardcoded-secret`, and that rule's severity if it is lowered.",
    ),
    matches=(Sample("app/billing.py", "key = load_key()\n", earlier=f'key = "{_TOKEN}"\n'),),
    passes=(Sample("app/billing.py", "key = load_key()\n", before=f'key = "{_TOKEN}"\n'),),
)
RULES = (HARDCODED_SECRET, HARDCODED_CREDENTIAL, SECRET_IN_HISTORY)

# The rule, and the severity in product code, in docs and examples, and in tests and vendored code.
_WEIGHTS: dict[Grade, tuple[Rule, Severity | None, Severity | None, Severity | None]] = {
    "live": (HARDCODED_SECRET, "error", "error", "error"),
    "private-key": (HARDCODED_SECRET, "error", "warning", "info"),
    "probable": (HARDCODED_SECRET, "error", "warning", "info"),
    "limited": (HARDCODED_SECRET, "warning", None, None),
    "random": (HARDCODED_CREDENTIAL, "warning", "info", None),
    "weak": (HARDCODED_CREDENTIAL, "warning", None, None),
    "made-up": (HARDCODED_CREDENTIAL, None, None, None),
}
# No provider issued these, so settings for a developer's machine or for CI may hold them on purpose.
_OWN_MAKING = ("private-key", "random", "weak")


def secret_hits(text: FileText) -> Iterator[tuple[Secret, Hit]]:
    """Each secret on a changed line that is worth reporting in this kind of file."""
    for secret in text.secrets:
        rule, severity = _weigh(secret, text)
        if severity and secret.grade == "weak" and (_starts_test_services(text) or _describes_an_api(text)):
            severity = "info"
        if severity and (line := text.first_changed(secret)):
            message = None if secret.label == "credential" else f"{_named(secret)} is committed here."
            yield secret, Hit(rule.id, line, message=message, severity=severity)


def _starts_test_services(text: FileText) -> bool:
    """A CI job's own database lives for minutes, and its password protects nothing."""
    return text.path.startswith((".github/workflows/", ".gitlab-ci.")) and b"services:" in text.data


def _describes_an_api(text: FileText) -> bool:
    """Its passwords are examples of a request."""
    return re.search(r"(?i)openapi|swagger|postman_collection|\.(?:bru|http)$", text.path) is not None


def history_hit(secret: Secret, where: str) -> Hit:
    """Report a secret that is left in a commit. Only a token that a provider issued blocks."""
    severity: Severity = "error" if secret.grade == "live" else "warning"
    return Hit(SECRET_IN_HISTORY.id, None, message=f"{_named(secret)} {where}.", severity=severity)


def _named(secret: Secret) -> str:
    """Its label at the start of a sentence."""
    vowel = secret.label[0] in "AEIOaeio" or secret.label.startswith(("npm", "xAI", "NVIDIA"))
    return f"{'An' if vowel else 'A'} {secret.label}"


def _weigh(secret: Secret, text: FileText) -> tuple[Rule, Severity | None]:
    rule, in_product, in_docs, in_tests = _WEIGHTS[secret.grade]
    path, kinds = text.path, text.kinds - {"script"}
    if secret.unquoted and paths.is_code(path):
        return rule, None
    if rule is HARDCODED_CREDENTIAL and "lock" in kinds:
        return rule, None
    if not kinds and secret.grade in _OWN_MAKING and paths.is_not_deployed(path):
        return rule, in_docs
    if kinds <= {"generated", "lock"}:
        return rule, None if kinds and secret.grade == "weak" else in_product
    return rule, in_docs if kinds.isdisjoint(("test", "fixture", "vendored", "benchmark")) else in_tests
