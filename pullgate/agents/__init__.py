"""Gives coding agents keys and tools, and holds their writes for a person's approval.

A write goes this way:

1. `tools/dispatch.py` and `tools/asking.py` validate the arguments and check the key's scope. A `git push`
   enters through `git_remote/receiving.py`, as the write `git_push`.
2. The tool's own module reads the target and builds the preview.
3. `approvals/submission.py` freezes both under a digest, as a pending request.
4. A grant covers it (`grants/coverage.py`), or a person decides (`approvals/decisions.py`).
5. `approvals/executor.py` claims it, checks the target again, records "sent", and writes once.

Only the executor gets a client that can write. Tools otherwise get a `Reader`.
"""
