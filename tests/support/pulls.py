"""What tests of reviews keep needing: bad lines, and a pull request that has its verdict."""

import base64
import hashlib
import re

EVAL = "result = eval(input())\n"
CONFLICT = "\n".join(["<" * 7 + " ours", "one", "=" * 7, "two", ">" * 7 + " theirs", ""])


def token_line(seed="one"):
    body = re.sub(r"\W", "", base64.b64encode(hashlib.sha512(seed.encode()).digest()).decode())[:32]
    return f'payments = "{"_".join(["sk", "live", body])}"\n'


def reviewed(stack, repo, files, branch="feature", **options):
    pull = repo.open_pull(branch, files, **options)
    stack.settle()
    return pull


def summary_of(pull):
    (summary,) = [each for each in pull.comments if each.user.login.endswith("[bot]")]
    return summary


def ids_of(pull):
    return [match[1] for each in pull.review_comments if (match := re.search(r"id `(\w+)`", each.body))]
