"""Tries what Pullgate assumes of tokens, quotas and webhooks."""

from pullgate.github.access import WRITERS, permission_of
from pullgate.github.errors import Forbidden, NotFound
from pullgate_cli.smoke.assumptions.declaration import Assumption, Disproved, NotTried, expect, require_app
from pullgate_cli.smoke.assumptions.scene import Scene
from pullgate_cli.smoke.waiting import poll

# GitHub's own example account, which is a member of nobody's repository.
_STRANGER = "octocat"


async def _accepts_the_issuer(scene: Scene) -> None:
    require_app(scene)
    await scene.connector.as_app().get("/app")


async def _holds_a_token_to_its_permissions(scene: Scene) -> None:
    require_app(scene)
    narrowed = await scene.connector.for_repo(scene.repo, permissions={"contents": "read"})
    branch = {"ref": f"refs/heads/{scene.branch('forbidden')}", "sha": scene.start}
    try:
        await narrowed.write("POST", scene.repo.path("/git/refs"), branch)
    except Forbidden:
        return
    raise Disproved("It made a branch with a token that may only read.")


async def _gives_a_stranger_no_write_access(scene: Scene) -> None:
    permission = await permission_of(scene.github, scene.repo, _STRANGER)
    expect(permission not in WRITERS, f"It says that {_STRANGER} has the permission {permission}.")


async def _answers_an_unchanged_read_for_free(scene: Scene) -> None:
    path = scene.repo.path("/git/ref/heads{/name*}", name=scene.branch("head").split("/"))

    # The service draws on the same quota meanwhile, so one read that costs nothing is the proof.
    async def costs_nothing() -> bool:
        first = await scene.github.request("GET", path)
        second = await scene.github.request("GET", path, etag=first.headers.get("etag"))
        before, after = (reply.headers.get("x-ratelimit-remaining") for reply in (first, second))
        return second.status_code == 304 and before == after

    expect(await poll(costs_nothing, scene.lag), "Each repeated read was answered in full, or cost quota.")


async def _sends_events_for_our_writes(scene: Scene) -> None:
    require_app(scene)
    as_app = scene.connector.as_app()
    try:
        await as_app.get("/app/hook/config")
    except NotFound:
        raise NotTried("The App has no webhook.") from None
    repo_id = (await scene.read_pull()).repo_id

    # Nobody else writes to a scratch repository, so any such event is for a write of ours.
    async def was_sent() -> bool:
        deliveries = await as_app.get("/app/hook/deliveries?per_page=100")
        return any(
            each["repository_id"] == repo_id and each["event"] == "issue_comment" for each in deliveries
        )

    await scene.post(f"/issues/{scene.number}/comments", {"body": "A comment to hear of."})
    expect(await poll(was_sent, scene.lag), f"None was sent in {scene.lag:g} s.")


ASSUMPTIONS = (
    Assumption("The App's id is accepted as a string in its JWT.", _accepts_the_issuer),
    Assumption("A token that is narrowed to reading can't write.", _holds_a_token_to_its_permissions),
    Assumption("A stranger to the repository has no write permission.", _gives_a_stranger_no_write_access),
    Assumption(
        "A read of something unchanged is answered with 304, and costs no quota.",
        _answers_an_unchanged_read_for_free,
        "Sweeps use more of the quota; raise PULLGATE_POLL_INTERVAL.",
    ),
    Assumption(
        "The App hears of its own writes.",
        _sends_events_for_our_writes,
        "What an agent pushes may wait for the next sweep to be reviewed.",
    ),
)
