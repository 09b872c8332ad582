"""The limit on silence counts only while it is the client's turn."""

import asyncio
import contextlib

import uvicorn

from pullgate_cli.process import http_protocol
from pullgate_cli.process.serving import listen

REQUEST = b"GET / HTTP/1.1\r\nhost: pullgate\r\n\r\n"


@contextlib.asynccontextmanager
async def serving(may_answer):
    async def app(scope, receive, send):
        await may_answer.wait()
        await send({"type": "http.response.start", "status": 204})
        await send({"type": "http.response.body"})

    config = uvicorn.Config(
        http_protocol.reporting_answers(app),
        http=http_protocol.TimeLimitedProtocol,
        lifespan="off",
        log_config=None,
        timeout_keep_alive=600,
    )
    server, listener = uvicorn.Server(config), listen("127.0.0.1", 0)
    port = listener.getsockname()[1]
    # The first request is there before the server is, so that a busy machine can't make it late.
    client = await asyncio.open_connection("127.0.0.1", port)
    client[1].write(REQUEST * 2)
    running = asyncio.create_task(server.serve([listener]))
    try:
        yield port, *client
    finally:
        may_answer.set()
        server.should_exit = True
        await running


async def test_a_slow_answer_outlasts_the_limit_and_silence_after_it_does_not(monkeypatch):
    monkeypatch.setattr(http_protocol, "STALL_SECONDS", 0.5)
    may_answer = asyncio.Event()
    async with asyncio.timeout(60), serving(may_answer) as (port, replies, waiting):
        silent_replies, silent = await asyncio.open_connection("127.0.0.1", port)
        assert await silent_replies.read() == b""
        may_answer.set()
        assert (await replies.read()).count(b"HTTP/1.1 204") == 2
        for client in (waiting, silent):
            client.close()
    assert not http_protocol._connections
