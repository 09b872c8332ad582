"""Notices when an owner's `.github` repository, which enforced something, can no longer be read.

GitHub answers alike for a repository that doesn't exist and for a private one that the credentials don't
reach. Only a record of what was read before tells a loss of access from an owner who has no settings.
"""

import re

from pullgate.github.pull import ConfigFiles
from pullgate.runtime import Runtime

_KEPT_SECONDS = 365 * 86400
_ENFORCE_KEY = re.compile(rb"""^ [^\#\n]*? \b enforce ["']? [ \t]* :""", re.VERBOSE | re.MULTILINE)


async def lost_owner_settings(runtime: Runtime, installation: int, owner: str, files: ConfigFiles) -> str:
    """Record whether the owner enforces anything. If that has gone out of sight, say how to mend it."""
    key = f"pullgate:enforcing:{owner.lower()}"
    if files.owner_repository == "read":
        if any(_ENFORCE_KEY.search(content) for content in files.owner.values()):
            await runtime.redis.set(key, "1", ex=_KEPT_SECONDS)
        else:
            await runtime.redis.delete(key)
        return ""
    if not await runtime.redis.expire(key, _KEPT_SECONDS):
        return ""
    # A token goes on saying that it reaches every repository after the installation is narrowed.
    if installation:
        described = await runtime.github.as_app().get(f"/app/installations/{installation}")
        if described["repository_selection"] == "all":
            await runtime.redis.delete(key)
            return ""
    return (
        f"Pullgate can no longer read {owner}/.github, which enforces settings. Give it access again. "
        "If that repository is gone on purpose, create an empty one that Pullgate can read."
    )
