from typing import Any

from pullgate_worker.attempt import JobKind

KINDS: tuple[JobKind[Any], ...] = ()
