"""Code is read from the sandbox through git and the cache, and agrees with what a clone says."""

import asyncio
import random
import shutil
import stat

import pytest

from pullgate.change import cache
from pullgate.change.git import open_repository
from pullgate.change.model import MAX_FILES
from pullgate.errors import PullgateError
from pullgate.github import git_cache
from pullgate.github.connector import Connector
from pullgate.github.errors import Unavailable
from pullgate.github.names import Repo
from pullgate.github.remote_repository import RemoteRepository
from pullgate.settings import Settings
from tests.support.git import GitRepo

FILES = {"README.md": "# Shop\n", "src/app.py": "x = 1\n", "src/deep/other.py": "y = 1\n"}


class Reader:
    """Reads the sandbox's repositories as a worker would, with a cache of its own."""

    def __init__(self, github, directory):
        self.github = github
        self.root = directory / "cache"
        self.settings = Settings(
            github_api_url=github.api_url, cache_dir=str(self.root), cache_mb=3, retry_base=0
        )

    def run(self, repo, work):
        async def run():
            async with Connector(self.settings) as connector:
                client = connector.with_token(self.github.installation_token(repo.installation))
                return await work(RemoteRepository(client, Repo.parse(repo.full_name), repo.id))

        return asyncio.run(run())

    def compare(self, repo, base="main", head="work", **options):
        async def compare(remote):
            async with remote.compare(repo.sha(base), repo.sha(head), **options) as comparison:
                return comparison

        return self.run(repo, compare)

    def read(self, repo, path, ref="main"):
        return self.run(repo, lambda remote: remote.read(repo.sha(ref), lambda files: files.read(path)))

    def size(self):
        return sum(file.stat().st_size for file in self.root.glob("*/pack/*.pack"))

    def cached(self):
        return {folder.name.split("-")[1] for folder in self.root.iterdir()}


@pytest.fixture
def reader(own_github, tmp_path):
    return Reader(own_github, tmp_path)


@pytest.fixture
def shop(own_github):
    shop = own_github.create_repository("acme/shop", FILES)
    shop.commit("work", {"src/app.py": "x = 2\n"})
    return shop


def noise(megabytes, seed=0):
    return b"\0" + random.Random(seed).randbytes(int(megabytes * 1024 * 1024))


@pytest.mark.parametrize("seed", range(4))
def test_any_history_compares_as_in_a_clone(own_github, reader, tmp_path, seed):
    dice, clone = random.Random(seed), GitRepo(tmp_path / "clone")
    root = clone.commit(FILES)
    branches = ["main", "work", "side"]
    for branch in branches[1:]:
        clone.git("branch", branch)
    for step in range(14):
        branch = dice.choice(branches)
        clone.git("switch", "--quiet", branch)
        if dice.random() < 0.4 and branch != "main":
            other = dice.choice([each for each in branches if each != branch])
            clone.git("merge", "--quiet", "--no-edit", "--strategy-option=ours", other)
        else:
            # Few contents, so that trees and blobs recur and the host leaves them out.
            clone.commit({dice.choice(list(FILES)): f"z = {dice.randrange(2)}\n"}, f"Step {step}")
    shop = own_github.create_repository("acme/shop", source=clone.path)
    tips = [clone.git("rev-parse", branch) for branch in branches]

    for base, head in [(tips[0], tips[1]), (tips[1], tips[0]), (tips[2], tips[1]), (tips[0], root)]:
        comparison = reader.compare(shop, base, head)
        merge_bases = clone.git("merge-base", "--all", base, head).split()
        assert comparison.merge_base in merge_bases
        found = reader.run(shop, lambda remote, base=base, head=head: remote.merge_bases(base, {1: head}))
        assert found == {1: comparison.merge_base}
        repository = open_repository(clone.path)
        local = repository.between(base, head)
        assert comparison.change.head.files == local.head.files
        assert set(comparison.change.history) == set(local.history)
        assert len(merge_bases) > 1 or comparison.change.files == local.files


def test_history_and_large_binaries_are_not_fetched(reader, shop):
    shop.commit("main", {"old.txt": noise(0.9), "film.mp4": noise(2)})
    shop.commit("main", {"old.txt": None})
    files = {"film.mp4": noise(2, seed=1), "note.png": "text\n", "data/dump.csv": "a,b\n" * 400_000}
    shop.commit("work", files, parent="main")
    change = reader.compare(shop, ignored=lambda path: path.startswith("data/")).change
    assert {file.path: file.new for file in change.files} == dict.fromkeys(files) | {"note.png": b"text\n"}
    assert reader.size() < 5000


def test_text_under_a_binarys_name_is_read_though_the_base_holds_its_content(reader, shop):
    shop.commit("work", {"copy.png": FILES["README.md"], "film.mp4": noise(2)})
    contents = {file.path: file.new for file in reader.compare(shop).change.files}
    assert contents == {"copy.png": b"# Shop\n", "film.mp4": None, "src/app.py": b"x = 2\n"}
    assert reader.size() < 5000


def test_moved_images_are_not_fetched(reader, shop):
    images = {f"{number}.png": noise(0.1, seed=number) for number in range(3)}
    shop.commit("main", images)
    moved = {f"art/{name}": content for name, content in images.items()}
    shop.commit("work", dict.fromkeys(images) | moved, parent="main")
    assert [file.status for file in reader.compare(shop).change.files] == ["renamed"] * 3
    assert reader.size() < 5000


def test_a_push_to_a_long_pull_request_takes_one_fetch(own_github, reader, shop):
    for number in range(105):
        shop.commit("work", {"src/app.py": f"x = {number}\n"})
    reader.compare(shop)
    shop.commit("work", {"src/app.py": "x = 0\n"})
    own_github.requests.clear()
    assert len(reader.compare(shop).change.history) == 107
    assert [request.kind for request in own_github.requests] == ["FETCH"]


def test_many_files_are_fetched_in_one_round_trip_and_only_once(own_github, reader, shop):
    def read_all(remote):
        return remote.read(shop.sha("main"), lambda snapshot: snapshot.read_many(snapshot.files))

    for _ in range(2):
        assert reader.run(shop, read_all) == {path: text.encode() for path, text in FILES.items()}
    assert len(own_github.requests) == 2


def test_deleted_and_ignored_files_do_not_count_towards_the_limit(reader, shop):
    names = [f"{number % 50}/{number}.txt" for number in range(MAX_FILES + 100)]
    shop.commit("main", {f"old/{name}": "old\n" for name in names})
    edits = {f"old/{name}": None for name in names} | {f"vendor/{name}": "new\n" for name in names}
    shop.commit("work", edits | {"z.py": "z = 1\n"}, parent="main")
    change = reader.compare(shop, ignored=lambda path: path.startswith("vendor/")).change
    assert not any(file.unread for file in change.files)
    assert change.files[-1].new == b"z = 1\n"


def delete(root):
    shutil.rmtree(root)


def rewrite(pattern, change):
    def damage(root):
        for file in root.glob(pattern):
            content = file.read_bytes()
            file.unlink()
            file.write_bytes(change(content))

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        delete,
        rewrite("*/pack/*.pack", lambda content: content[:-30]),
        rewrite("*/pack/*.pack", lambda content: content[:20] + bytes(len(content) - 40) + content[-20:]),
        rewrite("*/pack/*.idx", lambda content: b""),
        rewrite("*/complete-commit", lambda content: b"\xff"),
    ],
    ids=["deleted", "cut packs", "overwritten packs", "empty indexes", "bad note"],
)
def test_a_damaged_cache_is_rebuilt(reader, shop, damage):
    before = reader.compare(shop).change.files
    damage(reader.root)
    assert reader.compare(shop).change.files == before


@pytest.mark.parametrize("request_number", range(3))
def test_the_cache_can_be_deleted_under_concurrent_reviews(own_github, reader, shop, request_number):
    held = own_github.faults.gate("FETCH", skip=request_number)

    async def compare(remote):
        async with remote.compare(shop.sha("main"), shop.sha("work")) as comparison:
            return [(file.old, file.new) for file in comparison.change.files]

    async def disturb(remote):
        first = asyncio.create_task(compare(remote))
        await asyncio.to_thread(held.wait)
        shutil.rmtree(reader.root)
        held.release()
        return await asyncio.gather(first, *(compare(remote) for _ in range(4)))

    assert reader.run(shop, disturb) == [[(b"x = 1\n", b"x = 2\n")]] * 5


@pytest.mark.parametrize(
    ("fault", "cause"), [("truncate", "before the end"), ("disconnect", "git fetch from"), ("fail", "502")]
)
def test_a_failed_fetch_is_retried_and_then_names_its_cause(own_github, reader, shop, fault, cause):
    plant = getattr(own_github.faults, fault)
    plant("FETCH", times=3)
    assert reader.read(shop, "README.md") == b"# Shop\n"
    plant("FETCH", times=None)
    with pytest.raises(Unavailable, match=cause):
        reader.compare(shop)


def test_an_unrelated_or_unknown_base_is_an_error(own_github, reader, shop):
    author = own_github.user("alice").signature()
    orphan = shop.git.write_commit(shop.git.commit(shop.sha("main")).tree, [], "Anew", author, author)
    with pytest.raises(PullgateError, match="no commit in common"):
        reader.compare(shop, head=orphan)
    assert reader.run(shop, lambda remote: remote.merge_bases(shop.sha("main"), {1: orphan})) == {1: ""}
    with pytest.raises(Unavailable, match="not our ref"):
        reader.run(shop, lambda remote: remote.merge_bases("1" * 40, {1: shop.sha("work")}))


def test_a_file_that_spells_a_commit_is_not_taken_for_one(reader, shop):
    # An agent's pushed commit can name any object as its parent.
    shop.commit("work", {"forged": shop.git.blob(shop.sha("work")) + b"Forged\n"})

    async def fetch_as_head(remote):
        blob = await remote.read(shop.sha("work"), lambda files: files.files["forged"].object_id)
        async with remote.session() as session:
            base = shop.sha("main")
            return await session.run(lambda store: store.fetch_new_commits([blob], base, with_files=True))

    assert reader.run(shop, fetch_as_head) == {}


def test_one_repository_never_reads_anothers_objects(own_github, reader, shop):
    other = own_github.create_repository("acme/other")
    reader.read(shop, "README.md")
    with pytest.raises(Unavailable, match="not our ref"):
        reader.run(other, lambda remote: remote.read(shop.sha("main"), lambda files: files.files))
    shop.delete()
    with pytest.raises(Unavailable, match="Repository not found"):
        reader.compare(shop)


def test_the_cache_is_private_and_holds_no_token(own_github, reader, shop):
    reader.compare(shop)
    for folder in (reader.root, *reader.root.iterdir()):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    stored = b"".join(file.read_bytes() for file in reader.root.rglob("*") if file.is_file())
    assert not any(token.encode() in stored for token in own_github.tokens)


def test_the_least_recently_used_repositories_are_evicted_unless_in_use(own_github, reader):
    repos = [own_github.create_repository(f"acme/r{n}", {"data": noise(1.2, seed=n)}) for n in range(4)]
    in_use = git_cache.open_folder(reader.settings, repos[0].id, 0)
    for repo in repos:
        reader.read(repo, "data")
    own_github.wait_until(lambda: reader.cached() == {str(repos[0].id), str(repos[3].id)})
    in_use.close()


def test_small_packs_are_merged(own_github, reader, shop, monkeypatch):
    monkeypatch.setattr(cache, "MAX_SMALL_PACKS", 2)
    before = reader.compare(shop).change.files
    own_github.wait_until(lambda: len(list(reader.root.glob("*/pack/*.pack"))) == 1)
    own_github.requests.clear()
    assert reader.compare(shop).change.files == before
    assert len(own_github.requests) == 1


def test_a_cache_that_cannot_be_made_names_its_setting(reader, shop):
    reader.root.write_text("a file")
    with pytest.raises(Unavailable, match="PULLGATE_CACHE_DIR"):
        reader.compare(shop)
