"""Tries the fetches and pushes that Pullgate sends itself, without the git command."""

import hashlib
import secrets
from collections import defaultdict
from tempfile import TemporaryFile

from msgspec.structs import replace

from pullgate.change.cached_store import SMALL_BLOB_BYTES
from pullgate.change.objects import ObjectStore
from pullgate.change.protocol import FetchRequest
from pullgate.github.client import GitHub
from pullgate.github.errors import Refused, Unavailable
from pullgate.github.git_push import list_branches, send_push
from pullgate.github.git_transport import download_pack
from pullgate.github.writer import GuardedWriter
from pullgate_cli.smoke.assumptions.declaration import Assumption, Disproved, expect, require_app
from pullgate_cli.smoke.assumptions.scene import Scene
from pullgate_cli.smoke.waiting import poll

_EMPTY_PACK_HEADER = b"PACK\0\0\0\2\0\0\0\0"
_EMPTY_PACK = _EMPTY_PACK_HEADER + hashlib.sha1(_EMPTY_PACK_HEADER, usedforsecurity=False).digest()


class _NoGuard:
    """Lets every write through."""

    async def admit_write(self, installation: int, *, urgent: bool) -> None:
        """Return at once."""


async def _fetch(scene: Scene, *requests: FetchRequest) -> dict[str, set[str]]:
    """Send fetches into one empty repository, and return the ids of all that arrived, by kind."""
    store = ObjectStore()
    for request in requests:
        with TemporaryFile() as pack:
            await download_pack(scene.github, scene.repo, request, pack)
            pack.seek(0)
            store.git("index-pack", "--stdin", "--fix-thin", stdin=pack)
    objects = defaultdict(set)
    for line in store.git("cat-file", "--batch-all-objects", "--batch-check").decode().splitlines():
        object_id, kind, _ = line.split()
        objects[kind].add(object_id)
    return objects


async def _push(scene: Scene, branch: str, old: str | None, new: str) -> None:
    writer = GuardedWriter(scene.github.http, scene.github, _NoGuard())
    await send_push(writer, scene.repo, scene.branch(branch), old, new, _EMPTY_PACK)


async def _tip(scene: Scene, branch: str) -> str:
    ref = await scene.github.get(scene.repo.path(f"/git/ref/heads/{scene.branch(branch)}"))
    return str(ref["object"]["sha"])


async def _serves_a_commit_by_id(scene: Scene) -> None:
    objects = await _fetch(scene, FetchRequest([scene.start]))
    expect(scene.start in objects["commit"], "The pack lacks the commit.")


async def _leaves_out_shared_history(scene: Scene) -> None:
    objects = await _fetch(scene, FetchRequest([scene.head, scene.base_tip], haves=[scene.base_tip]))
    expect(objects["commit"] == {scene.head}, f"The pack holds {len(objects['commit'])} commits, not 1.")


async def _filters_blobs_by_size(scene: Scene) -> None:
    request = FetchRequest([scene.head], f"blob:limit={SMALL_BLOB_BYTES}", haves=[scene.start])
    blobs = (await _fetch(scene, request))["blob"]
    expect(scene.small_blob in blobs, "The pack lacks the small file.")
    expect(scene.large_blob not in blobs, "The pack holds the large file.")


async def _filters_out_trees(scene: Scene) -> None:
    objects = await _fetch(scene, FetchRequest([scene.head], "tree:0", haves=[scene.start]))
    expect(objects.keys() == {"commit"}, f"The pack holds these kinds: {', '.join(sorted(objects))}.")


async def _serves_shallow_commits(scene: Scene) -> None:
    first = FetchRequest([scene.head], is_shallow=True)
    second = FetchRequest([scene.base_tip], haves=[scene.head], is_shallow=True)
    objects = await _fetch(scene, first, second)
    expect(objects["commit"] == {scene.head, scene.base_tip}, "The packs hold other commits than those.")
    expect(len(objects["tree"]) >= 2, "A commit came without its tree.")
    expect(not objects["blob"], "The packs hold files.")


async def _serves_trees_and_blobs_by_id(scene: Scene) -> None:
    commit = await scene.github.get(scene.repo.path("/git/commits/{sha}", sha=scene.head))
    tree = commit["tree"]["sha"]
    objects = await _fetch(scene, FetchRequest([tree]), FetchRequest([scene.large_blob]))
    expect(tree in objects["tree"], "The pack lacks the tree.")
    expect(scene.large_blob in objects["blob"], "The pack lacks the file.")


async def _refuses_an_unknown_commit(scene: Scene) -> None:
    # The refusal proves something only if the same request works for a known commit.
    await _fetch(scene, FetchRequest([scene.head, scene.start], haves=[scene.start]))
    usual, unknown = scene.github, secrets.token_hex(20)
    without_retries = GitHub(usual.http, replace(usual.settings, max_retries=0), usual.credential)
    request = FetchRequest([scene.head, unknown], haves=[unknown])
    with TemporaryFile() as pack:
        try:
            await download_pack(without_retries, scene.repo, request, pack)
        except (Refused, Unavailable):
            return
    raise Disproved("It sent a pack.")


async def _fetches_for_free(scene: Scene) -> None:
    async def remaining() -> int:
        return int((await scene.github.get("/rate_limit"))["resources"]["core"]["remaining"])

    # The service draws on the same quota meanwhile, so one fetch that costs nothing is the proof.
    async def costs_nothing() -> bool:
        before = await remaining()
        await _fetch(scene, FetchRequest([scene.start], is_shallow=True))
        return await remaining() == before

    expect(await poll(costs_nothing, scene.lag), "The quota fell with every fetch.")


async def _lists_branches(scene: Scene) -> None:
    line = f"{scene.head} refs/heads/{scene.branch('head')}".encode()
    expect(line in await list_branches(scene.github, scene.repo), "The list lacks a branch.")


async def _takes_a_push(scene: Scene) -> None:
    await _push(scene, "pushed", None, scene.start)
    await _push(scene, "pushed", scene.start, scene.head)
    expect(await _tip(scene, "pushed") == scene.head, "The branch did not move.")


async def _refuses_a_stale_push(scene: Scene) -> None:
    await _push(scene, "stale", None, scene.head)
    try:
        await _push(scene, "stale", scene.start, scene.base_tip)
    except Refused:
        expect(await _tip(scene, "stale") == scene.head, "It refused the push, but the branch moved.")
    else:
        raise Disproved("It accepted the push.")


async def _lists_pushes(scene: Scene) -> None:
    await _push(scene, "listed", None, scene.head)
    await _push(scene, "listed", scene.head, scene.base_tip)
    expected = [("force_push", scene.base_tip), ("branch_creation", scene.head)]
    path = scene.repo.path("/activity?per_page=100{&ref}", ref=f"refs/heads/{scene.branch('listed')}")

    async def has_both() -> bool:
        return [(each["activity_type"], each["after"]) for each in await scene.github.get(path)] == expected

    expect(await poll(has_both, scene.lag), f"After {scene.lag:g} s, the list is not those two pushes.")


async def _names_the_app_as_pusher(scene: Scene) -> None:
    require_app(scene)
    await _push(scene, "named", None, scene.head)
    path = scene.repo.path("/activity?per_page=1{&ref}", ref=f"refs/heads/{scene.branch('named')}")
    pushes = await poll(lambda: scene.github.get(path), scene.lag)
    actors = [push["actor"]["login"] for push in pushes if push["actor"]]
    bot = f"{(await scene.connector.app())['slug']}[bot]"
    expect(actors == [bot], f"The list names {', '.join(actors) or 'nobody'}, not {bot}.")


ASSUMPTIONS = (
    Assumption(
        "A version 2 fetch needs no request for capabilities first, and may name any commit by its id.",
        _serves_a_commit_by_id,
    ),
    Assumption("A fetch leaves out the history that the base branch has.", _leaves_out_shared_history),
    Assumption("The filter blob:limit leaves out large files, and only those.", _filters_blobs_by_size),
    Assumption("The filter tree:0 leaves only commits.", _filters_out_trees),
    Assumption(
        "A shallow fetch brings one commit with its trees, and can build on an earlier one.",
        _serves_shallow_commits,
    ),
    Assumption("A fetch may name a tree or a file by its id.", _serves_trees_and_blobs_by_id),
    Assumption("A fetch that names an unknown commit is refused.", _refuses_an_unknown_commit),
    Assumption(
        "A fetch costs none of the API's quota.", _fetches_for_free, "The quota serves fewer reviews."
    ),
    Assumption("ls-refs lists the branches without a request for capabilities first.", _lists_branches),
    Assumption("A push needs no request for the refs first, and is answered with a report.", _takes_a_push),
    Assumption("A push is refused if the branch is not where the push says.", _refuses_a_stale_push),
    Assumption("The list of pushes has each push since a branch was made, the latest first.", _lists_pushes),
    Assumption("The list of pushes names the App that pushed with git.", _names_the_app_as_pusher),
)
