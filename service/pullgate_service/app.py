"""Puts the service's routes together."""

import contextlib
from collections.abc import AsyncIterator

from redis.exceptions import RedisError
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from pullgate.runtime import Runtime
from pullgate_service import api, console
from pullgate_service.api.exchange import endpoint
from pullgate_service.metrics import Metrics
from pullgate_service.webhook import Webhook


def create_app(runtime: Runtime) -> ASGIApp:
    async def alive(_: Request) -> Response:
        return JSONResponse({"ok": True})

    async def ready(_: Request) -> Response:
        try:
            await runtime.redis.ping()
        except RedisError:
            return JSONResponse({"ok": False, "error": {"message": "Redis doesn't answer."}}, 503)
        return JSONResponse({"ok": True})

    @contextlib.asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with api.lifespan(app), metrics.sharing():
            yield

    webhook = Webhook(runtime)
    metrics = Metrics(runtime, webhook.answers)
    routes = [
        Route("/webhook", webhook, methods=["POST"]),
        Route("/healthz", alive),
        Route("/readyz", ready),
        *api.routes(runtime),
        Route("/metrics", endpoint(runtime, metrics.answer)),
        *console.routes(runtime),
    ]
    app = Starlette(routes=routes, lifespan=lifespan)
    app.state.runtime = runtime

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        # Deliveries need none of Starlette's layers, which would add a tenth to their cost.
        is_delivery = scope.get("path") == "/webhook" and scope["method"] == "POST"
        await (webhook if is_delivery else app)(scope, receive, send)

    return dispatch
