"""Sends signed webhooks in order, from a background thread, and never sends one again by itself."""

from __future__ import annotations

import hmac
import http.client
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING
from urllib.parse import urlencode, urlsplit

import msgspec

from pullgate_sandbox.errors import Json
from pullgate_sandbox.model.tokens import grants
from pullgate_sandbox.shapes import accounts, events

if TYPE_CHECKING:
    from pullgate_sandbox.model.accounts import App, Installation
    from pullgate_sandbox.model.repository import Repository
    from pullgate_sandbox.model.world import World

EVENT_PERMISSIONS = {
    "check_run": "checks",
    "check_suite": "checks",
    "issue_comment": "issues",
    "issues": "issues",
    "merge_group": "merge_queues",
    "pull_request": "pull_requests",
    "pull_request_review": "pull_requests",
    "pull_request_review_comment": "pull_requests",
    "pull_request_review_thread": "pull_requests",
    "push": "contents",
    "repository": "metadata",
    "status": "statuses",
    "workflow_run": "actions",
}
KEPT_DELIVERIES = 5000
TIMEOUT_SECONDS = 10


@dataclass(eq=False)
class Delivery:
    """Records one webhook, and the answer that it got."""

    app: App
    id: int
    guid: str
    event: str
    action: str | None
    installation_id: int | None
    repository_id: int | None
    headers: dict[str, str]
    body: bytes
    delivered_at: int
    redelivery: bool = False
    # None until it is tried; 0 when it was dropped or nothing answered.
    status: int | None = None
    duration: float = 0

    def __repr__(self) -> str:
        return f"<Delivery {self.event} {self.action} status={self.status}>"


class Webhooks:
    """Sends each event to the Apps that hear it, on loopback only. With `dropping`, it only records."""

    def __init__(self, world: World) -> None:
        self.world = world
        self.dropping = False
        self.watchers: list[Callable[[str, Json], None]] = []
        self._deliveries: deque[Delivery] = deque(maxlen=KEPT_DELIVERIES)
        self._sender = ThreadPoolExecutor(1, "sandbox-webhooks")

    @property
    def deliveries(self) -> list[Delivery]:
        """List the latest deliveries, the oldest first."""
        with self.world.lock:
            return list(self._deliveries)

    @contextmanager
    def dropped(self) -> Iterator[None]:
        """Record the events of this block as failed, and don't send them."""
        before, self.dropping = self.dropping, True
        try:
            yield
        finally:
            self.dropping = before

    def wait(self) -> list[Delivery]:
        """Block until everything so far has been tried."""
        self._sender.submit(lambda: None).result()
        return self.deliveries

    def close(self) -> None:
        """Stop sending."""
        self._sender.shutdown(wait=False, cancel_futures=True)

    def payload(self, repository: Repository, sender: str, fields: Json, app: App | None = None) -> Json:
        """Add the repository, the sender and the installation to an event's fields."""
        installation = (app or self.world.app).installation_for(repository)
        return events.envelope(repository, self.world.user(sender), installation) | fields

    def build(self, event: str, payload: Json, app: App | None = None) -> Delivery:
        """Encode and sign a payload without sending it."""
        app, guid, body = app or self.world.app, str(uuid.uuid4()), msgspec.json.encode(payload)
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "GitHub-Hookshot/sandbox",
            "X-GitHub-Event": event,
            "X-GitHub-Delivery": guid,
            "X-GitHub-Hook-ID": str(app.id),
            "X-GitHub-Hook-Installation-Target-ID": str(app.id),
            "X-GitHub-Hook-Installation-Target-Type": "integration",
        }
        if app.hook_content_type == "form":
            headers["Content-Type"] = "application/x-www-form-urlencoded"
            body = urlencode({"payload": body}).encode()
        if app.webhook_secret:
            for header, digest in (("X-Hub-Signature-256", "sha256"), ("X-Hub-Signature", "sha1")):
                headers[header] = f"{digest}={hmac.digest(app.webhook_secret.encode(), body, digest).hex()}"
        ids = (payload.get(name, {}).get("id") for name in ("installation", "repository"))
        about = payload.get("action"), next(ids), next(ids)
        return Delivery(
            app, next(self.world.serials), guid, event, *about, headers, body, self.world.clock.now()
        )

    def send(self, event: str, payload: Json, app: App | None = None) -> Delivery:
        """Send any payload, whether or not the App has subscribed to the event."""
        return self._queue(self.build(event, payload, app))

    def redeliver(self, delivery: Delivery) -> Delivery:
        """Send the same bytes under the same GUID."""
        return self._queue(replace(delivery, id=next(self.world.serials), redelivery=True, status=None))

    def ping(self) -> Delivery:
        """Send the event that GitHub sends to a new hook."""
        return self.send("ping", {"zen": "Read before you merge.", "hook_id": self.world.app.id})

    def emit(
        self,
        event: str,
        repository: Repository,
        sender: str,
        fields: Callable[[], Json],
        only: App | None = None,
    ) -> None:
        """Tell each App that is installed, subscribed and permitted."""
        for app in self.world.apps:
            installation = app.installation_for(repository)
            if not app.hook_url or not installation or installation.suspended_at or only not in (None, app):
                continue
            permission = EVENT_PERMISSIONS[event]
            automatic = permission == "checks" and grants(installation.permissions, "checks", "write")
            subscribed = automatic or (
                event in app.events and grants(installation.permissions, permission, "read")
            )
            if subscribed and (self.world.switches.own_events or sender != app.bot.login):
                self._tell(app, event, self.payload(repository, sender, fields(), app))

    def pushed(
        self, repository: Repository, branch: str, before: str | None, after: str | None, user: str
    ) -> None:
        """Send the `push` event for a branch's move."""
        self.emit("push", repository, user, lambda: events.push(repository, branch, before, after, user))

    def installation_changed(self, installation: Installation, action: str) -> None:
        """Send the `installation` event."""
        if installation.app.hook_url:
            repositories = [accounts.repository_name(each) for each in installation.repositories]
            payload = events.installation(installation, action) | {"repositories": repositories}
            self._tell(installation.app, "installation", payload)

    def selection_changed(self, installation: Installation, action: str, repository: Repository) -> None:
        """Send the `installation_repositories` event."""
        if installation.app.hook_url:
            self._tell(
                installation.app,
                "installation_repositories",
                events.selection(installation, action, repository),
            )

    def _tell(self, app: App, event: str, payload: Json) -> None:
        for watcher in self.watchers:
            watcher(event, payload)
        self.send(event, payload, app)

    def _queue(self, delivery: Delivery) -> Delivery:
        with self.world.lock:
            self._deliveries.append(delivery)
        if self.dropping or not delivery.app.hook_url:
            delivery.status = 0
        else:
            self._sender.submit(_post, delivery.app.hook_url, delivery)
        return delivery


def _post(url: str, delivery: Delivery) -> None:
    target, started = urlsplit(url), time.monotonic()
    connect = http.client.HTTPSConnection if target.scheme == "https" else http.client.HTTPConnection
    try:
        # A manifest can name any host, and a sandbox must stay on this machine.
        if target.hostname not in ("127.0.0.1", "localhost", "::1"):
            raise ConnectionRefusedError(url)
        with closing(connect(target.netloc, timeout=TIMEOUT_SECONDS)) as connection:
            path = target._replace(scheme="", netloc="").geturl() or "/"
            connection.request("POST", path, delivery.body, delivery.headers)
            reply = connection.getresponse()
            reply.read()
            status = reply.status
    except (OSError, http.client.HTTPException):
        status = 0
    delivery.duration, delivery.status = time.monotonic() - started, status
