"""What agents have done that a later decision depends on."""

import time
from collections.abc import Collection

from pullgate.approvals.model import fingerprint
from pullgate.runtime import Runtime

_READS_SECONDS = 7 * 86400
_FILE_SECONDS = 86400
_MAX_READS = 100
_OWNER_SECONDS = 400 * 86400


async def note_private_reads(runtime: Runtime, key_id: str, repos: Collection[str]) -> None:
    if repos:
        key = f"pullgate:private-reads:{key_id}"
        async with runtime.redis.pipeline() as pipe:
            pipe.zadd(key, dict.fromkeys(repos, time.time()))
            pipe.zremrangebyrank(key, 0, -_MAX_READS - 1)
            pipe.expire(key, _READS_SECONDS)
            await pipe.execute()


async def private_reads(runtime: Runtime, key_id: str) -> list[str]:
    """The private repositories that a key has read in the last week, the latest first."""
    since = time.time() - _READS_SECONDS
    found = await runtime.redis.zrevrangebyscore(f"pullgate:private-reads:{key_id}", "+inf", since)
    return [repo.decode() for repo in found]


async def note_pull_owner(runtime: Runtime, repo_id: int, number: int, owner: str) -> None:
    await runtime.redis.set(f"pullgate:pull-owner:{repo_id}:{number}", owner, ex=_OWNER_SECONDS)


async def pull_owner(runtime: Runtime, repo_id: int, number: int) -> str | None:
    """The owner of the key that opened a pull request. Its description says so too, but can be edited."""
    owner = await runtime.redis.get(f"pullgate:pull-owner:{repo_id}:{number}")
    return owner.decode() if owner else None


async def note_file_read(runtime: Runtime, key_id: str, repo_id: int, path: str, blob: str) -> None:
    await runtime.redis.set(_file_key(key_id, repo_id, path), blob, ex=_FILE_SECONDS)


async def files_read(runtime: Runtime, key_id: str, repo_id: int, paths: Collection[str]) -> dict[str, str]:
    """The blob that a key last saw at each of those paths that it has read lately."""
    blobs = await runtime.redis.mget([_file_key(key_id, repo_id, path) for path in paths]) if paths else []
    return {path: blob.decode() for path, blob in zip(paths, blobs, strict=True) if blob}


async def forget_files_read(runtime: Runtime, key_id: str, repo_id: int, paths: Collection[str]) -> None:
    await runtime.redis.delete(*(_file_key(key_id, repo_id, path) for path in paths))


def _file_key(key_id: str, repo_id: int, path: str) -> str:
    return f"pullgate:file-read:{fingerprint(key_id, repo_id, path)[:32]}"
