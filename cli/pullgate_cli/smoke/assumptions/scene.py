"""Makes the commits and the pull request that the assumptions are tried on.

default branch ── start ── base_tip      the branch `base`, which moves after the pull request is opened
                       └── head          the branch `head`
"""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pullgate.change.cached_store import SMALL_BLOB_BYTES
from pullgate.github.client import GitHub
from pullgate.github.connector import Connector
from pullgate.github.names import Repo
from pullgate.github.pull import Pull
from pullgate.github.pull_state import read_pull

LONG_FILE, LONG_FILE_LINES = "long.txt", 2000
"""A file just within the size at which Pullgate takes GitHub to show a diff."""
_LONG_LINE = "word " * 47 + "end\n"
_LONGEST_LAG_SECONDS = 60


@dataclass
class Scene:
    """Holds an open pull request between two branches of the smoke test's own."""

    connector: Connector
    github: GitHub
    repo: Repo
    tag: str
    """Starts the name of each branch and the title of the pull request, so that they are cleaned up."""
    lag: float
    """The seconds that GitHub may take to show something that it lists late."""
    number: int = 0
    start: str = ""
    base_tip: str = ""
    head: str = ""
    small_blob: str = ""
    large_blob: str = ""

    def branch(self, name: str) -> str:
        """Return the full name of one of the scene's branches."""
        return f"{self.tag}/assumptions-{name}"

    async def read_pull(self) -> Pull:
        """Read the pull request as a review does."""
        return await read_pull(self.github, self.repo, self.number)

    async def post(self, path: str, body: Any) -> Any:
        """Send a write to a path below the repository's, and return the reply."""
        return await self.github.write("POST", self.repo.path(path), body)


async def make_scene(connector: Connector, github: GitHub, repo: Repo, tag: str, wait: float) -> Scene:
    """Build the scene through the REST API alone, so that it rests on none of the assumptions."""
    scene = Scene(connector, github, repo, tag, min(wait, _LONGEST_LAG_SECONDS))
    (default_tip,) = await github.get(repo.path("/commits?per_page=1"))
    scene.start = await _commit(scene, default_tip["sha"], {"start.txt": await _blob(scene, b"Start\n")})
    scene.small_blob = await _blob(scene, _LONG_LINE.encode() * LONG_FILE_LINES)
    scene.large_blob = await _blob(scene, bytes(SMALL_BLOB_BYTES + 1))
    scene.head = await _commit(
        scene, scene.start, {LONG_FILE: scene.small_blob, "large.bin": scene.large_blob}
    )
    base, head = scene.branch("base"), scene.branch("head")
    await scene.post("/git/refs", {"ref": f"refs/heads/{base}", "sha": scene.start})
    await scene.post("/git/refs", {"ref": f"refs/heads/{head}", "sha": scene.head})
    pull = await scene.post("/pulls", {"title": f"{tag}, assumptions", "base": base, "head": head})
    scene.number = pull["number"]
    scene.base_tip = await _commit(scene, scene.start, {"moved.txt": await _blob(scene, b"Moved\n")})
    await github.write("PATCH", repo.path(f"/git/refs/heads/{base}"), {"sha": scene.base_tip})
    return scene


async def _blob(scene: Scene, content: bytes) -> str:
    made = await scene.post(
        "/git/blobs", {"content": base64.b64encode(content).decode(), "encoding": "base64"}
    )
    return str(made["sha"])


async def _commit(scene: Scene, parent: str, blobs: Mapping[str, str]) -> str:
    earlier = await scene.github.get(scene.repo.path("/git/commits/{sha}", sha=parent))
    entries = [{"path": path, "mode": "100644", "type": "blob", "sha": blob} for path, blob in blobs.items()]
    tree = await scene.post("/git/trees", {"base_tree": earlier["tree"]["sha"], "tree": entries})
    made = await scene.post("/git/commits", {"message": scene.tag, "tree": tree["sha"], "parents": [parent]})
    return str(made["sha"])
