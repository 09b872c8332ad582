"""Has a second, fresh conversation try to refute each claim."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from pullgate.llm.conversation import Conversation
from pullgate.llm.endpoint import Endpoint
from pullgate.llm.reviewer import prompts
from pullgate.llm.reviewer.brief import describe_claim, with_headings
from pullgate.llm.reviewer.claims import MAX_CLAIMS, Claim
from pullgate.llm.tools import Toolbox


class Ruling(Struct, frozen=True):
    """Holds the verifier's view of one claim."""

    claim: int
    reason: str
    holds: bool
    suggestion_is_right: bool = False


class Verification(Struct, frozen=True):
    """Holds the verifier's answer. One with no ruling is no answer, and must not pass for a refutation."""

    rulings: Annotated[list[Ruling], Meta(min_length=1, max_length=2 * MAX_CLAIMS)]


async def verify(
    endpoint: Endpoint, tools: Toolbox, brief: str, claims: Sequence[Claim]
) -> list[Ruling | None]:
    """Return the ruling on each claim, or None where the verifier gave none.

    The verifier gets the reviewer's brief, but none of its look-ups or reasoning.
    """
    if not claims:
        return []
    listed = "\n\n".join(describe_claim(f"Claim {number}", claim) for number, claim in enumerate(claims, 1))
    conversation = Conversation(endpoint, prompts.VERIFY, Verification, tools)
    answer = await conversation.ask(f"{brief}\n\n{with_headings({'The claims': listed})}")
    # Of two rulings on one claim, the one that refutes it counts.
    by_number = {each.claim: each for each in sorted(answer.rulings, key=lambda each: not each.holds)}
    return [by_number.get(number) for number in range(1, len(claims) + 1)]
