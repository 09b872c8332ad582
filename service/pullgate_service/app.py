"""Puts the service's routes together."""

import contextlib
from collections.abc import AsyncIterator

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pullgate.runtime import Runtime
from pullgate.store.connection import StoreError
from pullgate.store.health import check_writable
from pullgate_service import api, console, git_routes
from pullgate_service.api.exchange import endpoint
from pullgate_service.job_batches import JobBatches
from pullgate_service.metrics import Metrics
from pullgate_service.webhook import Webhook


def create_app(runtime: Runtime) -> ASGIApp:
    """Build the service: the webhook, the health checks, the API, git, the metrics and the console."""

    async def alive(_: Request) -> Response:
        return JSONResponse({"ok": True})

    async def ready(_: Request) -> Response:
        try:
            await check_writable(runtime.redis, runtime.settings)
        except StoreError as error:
            return JSONResponse({"ok": False, "error": {"message": error.message, "hint": error.hint}}, 503)
        return JSONResponse({"ok": True})

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with api.lifespan(app), metrics.sharing(), contextlib.aclosing(batches):
            yield

    batches = JobBatches(runtime.settings)
    webhook = Webhook(runtime, batches)
    metrics = Metrics(runtime, webhook.answers)
    routes = [
        Route("/webhook", webhook, methods=["POST"]),
        Route("/healthz", alive),
        Route("/readyz", ready),
        *api.routes(runtime),
        *git_routes.routes(runtime),
        Route("/metrics", endpoint(runtime, metrics.answer, for_metrics=True)),
        *console.routes(runtime),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)
    app.state.runtime = runtime

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        # Deliveries need none of Starlette's layers, which would add a tenth to their cost.
        is_delivery = scope.get("path") == "/webhook" and scope["method"] == "POST"
        if is_delivery:
            await webhook(scope, receive, send)
        else:
            await app(scope, receive, send)

    return dispatch
