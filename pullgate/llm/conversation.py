"""Runs the loop in which a model calls tools until it gives an answer that fits a schema."""

import asyncio
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from pullgate.llm.answers import answer_in
from pullgate.llm.endpoint import Endpoint
from pullgate.llm.errors import ModelError, PromptTooLong
from pullgate.llm.messages import Prompt, Reply, ToolResult, UserTurn
from pullgate.llm.schemas import schema_of
from pullgate.llm.tokens import estimate_tokens
from pullgate.llm.tools import Toolbox

Shape = TypeVar("Shape", bound=Struct)

# A further turn is allowed only while the budget holds this many prompts of the present size: this one,
# the answer after it, and a verification.
_PROMPTS_IN_RESERVE = 4
_ANSWER_NOW = "There are no more look-ups. Give your answer now, as JSON alone."
_ANSWER_AGAIN = "Your last answer did not fit the schema. Answer with JSON alone, and keep it short."
_NO_ROOM = "This result doesn't fit your context."


class Conversation(Generic[Shape]):
    """Holds one fresh conversation, which takes at most `PULLGATE_MODEL_TURNS` turns, plus any retries."""

    def __init__(self, endpoint: Endpoint, instructions: str, shape: type[Shape], tools: Toolbox) -> None:
        self._endpoint = endpoint
        self._shape = shape
        self._tools = tools
        self._schema = schema_of(shape, strict=True)
        schema_text = msgspec.json.encode(self._schema).decode()
        self._system = f"{instructions}\n\nYour final answer is JSON alone, in this schema: {schema_text}"
        self._turns: list[UserTurn | Reply] = []
        self._lookups_left = endpoint.settings.model_turns - 1

    async def ask(self, material: str) -> Shape:
        """Send masked text, and return the model's answer. Asking again continues the conversation."""
        turn = UserTurn(material)
        failures = 0
        while True:
            try:
                reply = await self._endpoint.complete(self._prompt(turn))
            except PromptTooLong:
                if all(result.text == _NO_ROOM for result in turn.results):
                    raise
                turn = self._without_results(turn)
                continue
            if reply.calls and reply.ending == "complete" and self._lookups_left > 0:
                self._turns += [turn, reply]
                turn = await self._run_tools(reply)
                continue
            answer = self._answer_of(reply)
            if answer is not None:
                self._turns += [turn, reply]
                return answer
            failures += 1
            if failures > self._endpoint.settings.max_retries:
                raise _unusable(reply)
            # The bad reply is left out, since it may be empty or hold calls that would need results.
            self._lookups_left = 0
            turn = replace(turn, text=f"{turn.text}\n\n{_ANSWER_AGAIN}".lstrip())

    def _prompt(self, turn: UserTurn) -> Prompt:
        has_used_tools = any(isinstance(each, Reply) and each.calls for each in self._turns)
        may_look_up = self._lookups_left > 0
        return Prompt(
            system=self._system,
            turns=(*self._turns, turn),
            tools=self._tools.declarations if may_look_up or has_used_tools else (),
            must_answer=not may_look_up,
            answer_schema=self._schema,
        )

    async def _run_tools(self, reply: Reply) -> UserTurn:
        results = await asyncio.to_thread(self._tools.run_all, reply.calls)
        turn = UserTurn(results=results)
        self._lookups_left -= 1
        size = estimate_tokens(self._prompt(turn).text)
        if self._tools.is_exhausted or self._endpoint.budget.remaining < _PROMPTS_IN_RESERVE * size:
            self._lookups_left = 0
        if self._lookups_left == 0:
            return replace(turn, text=_ANSWER_NOW)
        return turn

    def _without_results(self, turn: UserTurn) -> UserTurn:
        self._lookups_left = 0
        return UserTurn(_ANSWER_NOW, tuple(ToolResult(result.call_id, _NO_ROOM) for result in turn.results))

    def _answer_of(self, reply: Reply) -> Shape | None:
        if reply.calls or reply.ending == "cut-off":
            return None
        return answer_in(reply.text, self._shape)


def _unusable(reply: Reply) -> ModelError:
    if reply.ending == "cut-off":
        return PromptTooLong("The model's answer was cut off.")
    return ModelError("The model's answer doesn't fit the schema.", "A stronger model may do.")
