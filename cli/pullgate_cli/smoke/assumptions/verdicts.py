"""Tries what a verdict and a merge rest on."""

from pullgate.analysis.config import GateConfig
from pullgate.github.errors import Refused
from pullgate.github.gate import CommitGate
from pullgate.github.pull import Gate
from pullgate_cli.smoke.assumptions.declaration import Assumption, Disproved, NotTried, expect, require_app
from pullgate_cli.smoke.assumptions.scene import Scene

_LONGEST_DESCRIPTION = 140


async def _write_and_read_back(scene: Scene, config: GateConfig) -> None:
    async def read_gate() -> CommitGate:
        pull = await scene.read_pull()
        return CommitGate(scene.github, scene.repo, pull.head, config, pull.viewer)

    verdict = Gate(state="error", description="A verdict · ".ljust(_LONGEST_DESCRIPTION, "x"))
    await (await read_gate()).set(verdict)
    gate = await read_gate()
    expect(gate.shows(verdict), f"The next query showed {gate.shown or 'nothing of ours'}.")
    history = [each.description for each in await gate.history()]
    expect(history == [verdict.description], f"The commit's history lists {len(history)} of ours, not 1.")


async def _shows_our_status(scene: Scene) -> None:
    await _write_and_read_back(scene, GateConfig(name="smoke-status"))


async def _shows_our_check_run(scene: Scene) -> None:
    require_app(scene)
    await _write_and_read_back(scene, GateConfig(name="smoke-check-run", kind="check-run"))


async def _shows_the_present_base(scene: Scene) -> None:
    pull = await scene.read_pull()
    expect(pull.base_tip == scene.base_tip, f"It shows {pull.base_tip[:12]}, not {scene.base_tip[:12]}.")


async def _refuses_to_merge_another_head(scene: Scene) -> None:
    path = scene.repo.path("/pulls/{number}/merge", number=scene.number)
    try:
        await scene.github.write("PUT", path, {"sha": scene.start})
    except Refused as refusal:
        if refusal.status == 405:
            raise NotTried(f"The pull request can't be merged at all. {refusal.summary}") from None
        expect(refusal.status == 409, refusal.message)
    else:
        raise Disproved("It merged the pull request.")


ASSUMPTIONS = (
    Assumption("The next query shows our status as ours, with all 140 characters.", _shows_our_status),
    Assumption("The next query shows our check run as ours, with its external id.", _shows_our_check_run),
    Assumption("A query shows the present tip of a base branch that has moved.", _shows_the_present_base),
    Assumption("A merge that names another head is refused with 409.", _refuses_to_merge_another_head),
)
