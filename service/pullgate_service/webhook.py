"""Answers `POST /webhook`: it verifies the signature and stores a job, and never calls GitHub."""

import hmac
from collections import Counter
from urllib.parse import quote, unquote_to_bytes

import msgspec
import structlog
from redis.exceptions import RedisError
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from pullgate.queue.jobs import Job
from pullgate.runtime import Runtime
from pullgate.store.health import describe, explain
from pullgate_service.events import MalformedEvent, job_for
from pullgate_service.job_batches import JobBatches
from pullgate_service.uploads import BodyTooLarge, UploadDropped, Uploads

log = structlog.get_logger()


class _Rejected(Exception):
    """Ends a delivery with an HTTP error."""

    def __init__(self, status: int, message: str) -> None:
        self.status = status
        self.message = message


class Webhook:
    """Takes deliveries as a bare ASGI app, because a Request and a Response would double their cost."""

    def __init__(self, runtime: Runtime, batches: JobBatches) -> None:
        self.answers: Counter[int] = Counter()
        self._runtime = runtime
        self._batches = batches
        self._uploads = Uploads()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = dict(scope["headers"])
        delivery = headers.get(b"x-github-delivery", b"")[:64].decode("latin-1")
        event = headers.get(b"x-github-event", b"")[:64].decode("latin-1")
        try:
            job = await self._accept(headers, event, delivery, receive)
        except ClientDisconnect:
            log.warning("webhook cut off before its end", delivery=delivery)
        except _Rejected as rejection:
            log.warning(
                "webhook refused", delivery=delivery, status=rejection.status, cause=rejection.message
            )
            body = msgspec.json.encode({"ok": False, "error": {"message": rejection.message}})
            await self._reply(send, rejection.status, (b"content-type", b"application/json"), body)
        else:
            job_id = job.id if job else None
            log.info("webhook", delivery=delivery, kind=event, job=job_id)
            # Without a body the answer is one write to the socket instead of two.
            await self._reply(send, 202, (b"pullgate-job", quote(job_id or "none", ":").encode()), b"")

    async def _reply(self, send: Send, status: int, header: tuple[bytes, bytes], body: bytes) -> None:
        self.answers[status] += 1
        reply_headers = [header, (b"content-length", b"%d" % len(body))]
        await send({"type": "http.response.start", "status": status, "headers": reply_headers})
        await send({"type": "http.response.body", "body": body})

    async def _accept(
        self, headers: dict[bytes, bytes], event: str, delivery: str, receive: Receive
    ) -> Job | None:
        """Verify a delivery and store its job. Return None if the event calls for no job."""
        body = await self._read_body(headers, receive)
        self._verify(headers.get(b"x-hub-signature-256", b""), body)
        if not event:
            raise _Rejected(400, "The X-GitHub-Event header is missing.")
        if headers.get(b"content-type", b"").lower().startswith(b"application/x-www-form-urlencoded"):
            body = _form_payload(body)
        try:
            job = job_for(event, body, delivery)
        except MalformedEvent as error:
            raise _Rejected(400, str(error)) from None
        if job:
            await self._store(job)
        return job

    async def _read_body(self, headers: dict[bytes, bytes], receive: Receive) -> bytes:
        try:
            return await self._uploads.read(receive, int(headers.get(b"content-length", 0)))
        except BodyTooLarge:
            raise _Rejected(413, "The body is over 25 MB, which is more than GitHub ever sends.") from None
        except UploadDropped:
            raise _Rejected(503, "Too many large bodies are arriving at once. Redeliver this one.") from None

    async def _store(self, job: Job) -> None:
        try:
            await self._batches.store(job)
        except RedisError as error:
            log.error("Redis did not take a webhook", delivery=job.delivery, cause=describe(error))
            raise _Rejected(
                503, f"{explain(error).message} The event was not stored. Redeliver it."
            ) from None

    def _verify(self, signature: bytes, body: bytes) -> None:
        settings = self._runtime.settings
        if not settings.webhook_secret:
            raise _Rejected(401, "No webhook secret is configured, so no webhook is accepted.")
        if not signature:
            raise _Rejected(401, "The X-Hub-Signature-256 header is missing.")
        for secret in (settings.webhook_secret, *settings.earlier_webhook_secrets):
            digest = hmac.digest(secret.encode(), body, "sha256").hex()
            if hmac.compare_digest(b"sha256=" + digest.encode(), signature):
                return
        raise _Rejected(
            401, "The signature doesn't match. The App and Pullgate must have the same webhook secret."
        )


def _form_payload(body: bytes) -> bytes:
    for field in body.split(b"&"):
        if field.startswith(b"payload="):
            return unquote_to_bytes(field.removeprefix(b"payload=").replace(b"+", b" "))
    raise _Rejected(400, "The form has no `payload` field. Send JSON as application/json.")
