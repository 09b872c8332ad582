"""Stores webhooks' jobs in Redis, many in one call."""

import asyncio

from redis.exceptions import TimeoutError as RedisTimeoutError

from pullgate.queue.jobs import Job, Queue
from pullgate.settings import Settings
from pullgate.store.connection import REPLY_SECONDS, connect_singly


class JobBatches:
    """Lets the requests that arrive while Redis is busy share the next call, and its one fsync."""

    def __init__(self, settings: Settings) -> None:
        self._redis = connect_singly(settings)
        self._queue = Queue(self._redis)
        self._waiting: list[tuple[Job, asyncio.Future[None]]] = []
        self._sender: asyncio.Task[None] | None = None
        self._last_size = 0

    def store(self, job: Job) -> asyncio.Future[None]:
        """Return a future that ends once Redis has the job, or with the error that prevented it."""
        stored: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._waiting.append((job, stored))
        if self._sender is None or self._sender.done():
            self._sender = asyncio.create_task(self._send())
        return stored

    async def aclose(self) -> None:
        """Close the connection to Redis."""
        await self._redis.aclose(close_connection_pool=True)

    async def _send(self) -> None:
        while self._waiting:
            # Send half of the open requests, so that Redis stores one half while we answer the other.
            # The last batch still counts as open, since its requests are only now being answered.
            size = (len(self._waiting) + self._last_size + 1) // 2
            batch, self._waiting = self._waiting[:size], self._waiting[size:]
            self._last_size = len(batch)
            failure = None
            try:
                await self._enqueue([job for job, _ in batch])
            except Exception as error:
                failure = error
            for _, stored in batch:
                if stored.cancelled():
                    continue
                if failure:
                    stored.set_exception(failure)
                else:
                    stored.set_result(None)

    async def _enqueue(self, jobs: list[Job]) -> None:
        # Sending these twice is harmless, since a repeated job merges with the first.
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                await self._queue.enqueue(*jobs)
        except TimeoutError:
            raise RedisTimeoutError(f"No reply in {REPLY_SECONDS} s") from None
