"""The stdio MCP server answers before its client gives up, however slow the service is."""

import socket

from mcp_types import CallToolRequestParams

from pullgate_cli import mcp_stdio


async def test_a_call_that_the_service_sits_on_is_answered_as_still_working(tmp_path, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as silent_service:
        monkeypatch.setenv("PULLGATE_URL", f"http://127.0.0.1:{silent_service.getsockname()[1]}")
        monkeypatch.setenv("PULLGATE_KEY", "made-up")
        monkeypatch.setenv("PULLGATE_DATA_DIR", str(tmp_path))
        monkeypatch.setattr(mcp_stdio, "ANSWER_SECONDS", 0.05)
        bridge = mcp_stdio._Bridge(tmp_path)
        reply = await bridge.call(None, CallToolRequestParams(name="gh_repo"))
        await bridge.http.aclose()
    assert reply["error"].code == "still_working"
