"""Speaks Anthropic's Messages API, with prompt caching."""

from typing import Any

import msgspec
from msgspec import Struct

from pullgate.analysis.report import ModelUsage
from pullgate.llm.messages import Prompt, Reply, ToolCall, UserTurn

_API_VERSION = "2023-06-01"
_MAX_ANSWER_TOKENS = 8192
_CACHED = {"cache_control": {"type": "ephemeral"}}


class _Block(Struct):
    type: str
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = {}


class _Usage(Struct):
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_creation_input_tokens: int | None = None
    cache_read_input_tokens: int | None = None


class _Message(Struct):
    content: list[dict[str, Any]]
    stop_reason: str | None = None
    usage: _Usage | None = None


class AnthropicMessages:
    """Implements `Vendor` for `/messages`."""

    path = "/messages"

    def headers(self, key: str) -> dict[str, str]:
        """Name the API's version, and send the key in Anthropic's own header."""
        headers = {"anthropic-version": _API_VERSION}
        if key:
            headers["x-api-key"] = key
        return headers

    def body(self, model: str, prompt: Prompt) -> dict[str, Any]:
        """Return the JSON body of a request. The answer's schema is left to the system prompt."""
        messages = [_message(turn) for turn in prompt.turns]
        # A mark caches all that comes before it. Every review shares what the system prompt's mark covers,
        # and the next turn of this conversation reads what the last message's mark covers.
        if prompt.tools and not prompt.must_answer:
            messages[-1]["content"][-1] |= _CACHED
        body: dict[str, Any] = {
            "model": model,
            "max_tokens": _MAX_ANSWER_TOKENS,
            "system": [{"type": "text", "text": prompt.system, **_CACHED}],
            "messages": messages,
        }
        if prompt.temperature is not None:
            body["temperature"] = prompt.temperature
        if prompt.tools:
            body["tools"] = [
                {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
                for tool in prompt.tools
            ]
            if prompt.must_answer:
                body["tool_choice"] = {"type": "none"}
        return body

    def reply(self, content: bytes) -> Reply:
        """Read a message."""
        message = msgspec.json.decode(content, type=_Message)
        blocks = msgspec.convert(message.content, list[_Block])
        # The API can answer with a blank text block, yet refuses a request that holds one.
        echoed = [
            original
            for original, block in zip(message.content, blocks, strict=True)
            if block.type != "text" or block.text.strip()
        ]
        reply = Reply(
            text="".join(block.text for block in blocks if block.type == "text"),
            calls=tuple(
                ToolCall(block.id, block.name, msgspec.json.encode(block.input).decode())
                for block in blocks
                if block.type == "tool_use"
            ),
            usage=_usage(message.usage or _Usage()),
            original={"role": "assistant", "content": echoed},
        )
        if message.stop_reason == "refusal":
            return msgspec.structs.replace(reply, ending="declined")
        if message.stop_reason in ("max_tokens", "model_context_window_exceeded"):
            return msgspec.structs.replace(reply, ending="cut-off")
        return reply


def _message(turn: UserTurn | Reply) -> Any:
    if isinstance(turn, Reply):
        return turn.original
    blocks = [
        {"type": "tool_result", "tool_use_id": result.call_id, "content": result.text}
        for result in turn.results
    ]
    if turn.text:
        blocks.append({"type": "text", "text": turn.text})
    return {"role": "user", "content": blocks}


def _usage(usage: _Usage) -> ModelUsage:
    """Add up the input, which Anthropic reports in three separate parts."""
    cached = usage.cache_read_input_tokens or 0
    uncached = (usage.input_tokens or 0) + (usage.cache_creation_input_tokens or 0)
    return ModelUsage(1, cached + uncached, usage.output_tokens or 0, cached)
