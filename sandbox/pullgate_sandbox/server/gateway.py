"""Takes each request through its steps: identify, apply faults, count, authorise, handle and record."""

import asyncio
import hashlib
import re
import time
import traceback
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.utils import formatdate
from functools import partial
from urllib.parse import unquote, urlencode

import msgspec
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.responses import Response

from pullgate_sandbox import rest  # noqa: F401  (declares the routes)
from pullgate_sandbox.errors import Refusal, found
from pullgate_sandbox.graph import execution
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.world import World
from pullgate_sandbox.server import credentials
from pullgate_sandbox.server.faults import CUT_CONNECTION, Faults
from pullgate_sandbox.server.limits import Limits
from pullgate_sandbox.server.log import Observer, Request, RequestLog
from pullgate_sandbox.server.routing import Call, Reply, find_route
from pullgate_sandbox.smart_http import endpoint as git_endpoint

API_VERSION = "2022-11-28"
BY_ID = re.compile(r"/repositories/(\d+)")
BY_NAME = re.compile(r"/repos/[^/]+/[^/]+")
MINT = re.compile(r"/app/installations/(\d+)/access_tokens")


class Gateway:
    def __init__(self, world: World, observer: Observer | None, hang_up: Callable[[object], None]) -> None:
        self.world = world
        self.observer = observer
        self.log = RequestLog()
        self.faults = Faults(world.clock)
        self.limits = Limits(world)
        self._hang_up = hang_up

    async def serve(self, http: HttpRequest) -> Response:
        try:
            reply = await self._reply(http)
        except (ClientDisconnect, asyncio.CancelledError):
            reply = Reply(status=CUT_CONNECTION)
        if reply.status == CUT_CONNECTION:
            self._hang_up(http.scope["client"])
            return Response(status_code=503)
        headers = {"date": formatdate(self.world.clock.now(), usegmt=True), **reply.headers}
        body = _encoded(reply)
        return Response(body, reply.status, headers, "application/json; charset=utf-8" if body else None)

    async def _reply(self, http: HttpRequest) -> Reply:
        raw_path = re.sub(r"^/api(/v3)?(?=/|$)", "", http.scope["raw_path"].decode())
        request = _describe(http, unquote(raw_path), await http.body())
        caller = self._caller(request, http.headers)
        self.log.add(request)
        faults = self.faults.striking(request)
        latency, reply = self.faults.latency / 2, None
        for after_effect in (False, True):
            # The sandbox's own work is part of the latency, as GitHub's is.
            if latency:
                await asyncio.sleep(request.started + latency * (1 + after_effect) - time.monotonic())
            for fault in faults:
                if fault.when.get("after_effect", False) == after_effect:
                    reply = await fault.act() or reply
            if not reply and request.is_git:
                reply = await git_endpoint.serve(self.world, request, http.headers, caller)
            reply = reply or self._effect(request, raw_path, http.headers, caller)
        reply = found(reply)
        if any(fault.truncates for fault in faults):
            whole = _encoded(reply) or b""
            reply = Reply(whole[: len(whole) // 2], reply.status, reply.headers)
        request.status, request.ended = reply.status, time.monotonic()
        return reply

    def _caller(self, request: Request, headers: Mapping[str, str]) -> Token | Refusal:
        identify = credentials.identify_for_git if request.is_git else credentials.identify
        try:
            token = identify(self.world, headers.get("authorization", ""))
        except Refusal as refusal:
            request.token_kind = "invalid"
            return refusal
        request.token_kind, request.login = token.kind, token.user.login if token.user else None
        if token.installation:
            request.installation_id = token.installation.id
        return token

    def _effect(
        self, request: Request, raw_path: str, headers: Mapping[str, str], caller: Token | Refusal
    ) -> Reply:
        with self.world.lock:
            try:
                token = self._accept(headers, caller)
            except Refusal as refusal:
                return _refused(refusal)
            resource = {"graphql": "graphql", "search": "search"}.get(request.path.split("/")[1], "core")
            quota = self.limits.quota(token, resource)
            free = token.kind == "jwt" or request.path == "/rate_limit"
            reply = None if free else self.limits.admit(token, quota, request.is_write)
            if not reply:
                accept, quotas = headers.get("accept", ""), partial(self.limits.quota, token)
                call = Call(
                    self.world, token, raw_path, {}, dict(request.query), accept, request.body, quotas
                )
                call.permissions = request.permissions
                reply = self._handle(request, call)
            if request.method == "GET" and reply.status == 200:
                reply = _conditional(reply, headers)
                quota.used -= reply.status == 304 and not free
            reply.headers = quota.headers() | reply.headers
            return reply

    def _accept(self, headers: Mapping[str, str], caller: Token | Refusal) -> Token:
        if not headers.get("user-agent"):
            raise Refusal(403, "Please make sure your request has a User-Agent header.")
        if (version := headers.get("x-github-api-version", API_VERSION)) != API_VERSION:
            raise Refusal(400, f"API version {version} is not supported.")
        if isinstance(caller, Refusal):
            raise caller
        credentials.check_standing(self.world, caller)
        return caller

    def _handle(self, request: Request, call: Call) -> Reply:
        try:
            if not isinstance(call.body, dict):
                raise Refusal(400, "Problems parsing JSON")
            if request.operation is not None:
                return self._graphql(call, request.operation)
            reply = self._rest(request, call)
        except Refusal as refusal:
            reply = _refused(refusal)
        except Exception:
            self.log.crashes.append(trace := f"{request.method} {request.path}\n{traceback.format_exc()}")
            return _refused(Refusal(500, f"The sandbox failed at {trace}"))
        if self.observer and request.route:
            request.status = reply.status
            self.observer.rest(request, reply.body)
        return reply

    def _graphql(self, call: Call, document: str) -> Reply:
        if self.observer:
            self.observer.graphql(document)
        credentials.check_kind(call.token, "anyone")
        return Reply(execution.run(call, document))

    def _rest(self, request: Request, call: Call) -> Reply:
        path = call.path
        if by_id := BY_ID.match(path):
            path = f"/repos/{self.world.find(Repository, by_id[1]).full_name}{path[by_id.end() :]}"
        if not (match := find_route(request.method, path)):
            self.log.unknown.append(request)
            raise Refusal(404, "Not Found")
        route, params = match
        request.route, call.params = route.template, dict(params)
        credentials.check_kind(call.token, route.permission)
        if by_name := BY_NAME.match(path):
            name = f"{params['owner']}/{params['repo']}"
            call.target = repository = self.world.repository(name)
            call.path = f"/repositories/{repository.id}{path[by_name.end() :]}"
            if repository.full_name.lower() != name.lower():
                found(call.token.kind == "jwt" or call.token.sees(repository) or None)
                return _moved(request, f"{self.world.api_url}{call.path}")
            if ":" in route.permission:
                call.require(route.permission)
            if repository.archived and request.is_write:
                raise Refusal(403, "Repository was archived so is read-only.")
        result = route.handler(call)
        return result if isinstance(result, Reply) else Reply(result)


def _describe(http: HttpRequest, path: str, content: bytes) -> Request:
    request = Request(http.method, path, dict(http.query_params), content, time.monotonic())
    if not http.scope["path"].startswith("/api/"):
        request.is_git, request.is_write = True, path.endswith(f"/{git_endpoint.PUSH}")
        return request
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        request.body = msgspec.json.decode(content or b"{}")
    if http.scope["path"] == "/api/graphql":
        request.operation = str(request.body.get("query", "")) if isinstance(request.body, dict) else ""
        request.is_write = execution.is_mutation(request.operation)
    elif mint := MINT.fullmatch(path):
        request.is_mint, request.installation_id = True, int(mint[1])
    else:
        request.is_write = http.method != "GET"
    return request


def _encoded(reply: Reply) -> bytes | None:
    return reply.body if isinstance(reply.body, bytes | None) else msgspec.json.encode(reply.body)


def _refused(refusal: Refusal) -> Reply:
    return Reply(refusal.body(), refusal.status, dict(refusal.headers))


def _moved(request: Request, url: str) -> Reply:
    url += f"?{urlencode(request.query)}" if request.query else ""
    body = {"message": "Moved Permanently", "url": url}
    return Reply(body, 307 if request.is_write else 301, {"location": url})


def _conditional(reply: Reply, headers: Mapping[str, str]) -> Reply:
    body = reply.body if isinstance(reply.body, bytes) else msgspec.json.encode(reply.body)
    digest = hashlib.sha256(headers.get("authorization", "").encode() + body).hexdigest()
    tagged = reply.headers | {"etag": f'W/"{digest}"'}
    return (
        Reply(None, 304, tagged) if digest in headers.get("if-none-match", "") else Reply(body, 200, tagged)
    )
