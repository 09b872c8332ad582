"""Serves the routes that read commits, comparisons and files."""

import base64
import posixpath
from collections.abc import Sequence
from urllib.parse import quote

from pullgate_sandbox.errors import Json, Refusal, found
from pullgate_sandbox.git.diffs import FileDiff
from pullgate_sandbox.git.history import DIRECTORY, SUBMODULE, SYMLINK, Entry
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import commits, discussion

MOST_DIFF_FILES = 300
MOST_DIFF_LINES = 20_000
MOST_LISTED_FILES = 3000
MOST_COMMITS = 250
MOST_INLINE_BYTES = 1024 * 1024
MOST_DIRECTORY_ENTRIES = 1000


def raw(content: bytes, media: str = "raw") -> Reply:
    return Reply(content, headers={"content-type": f"application/vnd.github.{media}; charset=utf-8"})


def diff_reply(files: Sequence[FileDiff]) -> Reply:
    text = b"".join(file.header + file.hunks for file in files)
    sizes = ("files", len(files), MOST_DIFF_FILES), ("lines", text.count(b"\n"), MOST_DIFF_LINES)
    for unit, size, most in sizes:
        if size > most:
            problem = {"resource": "PullRequest", "field": "diff", "code": "too_large"}
            raise Refusal(406, f"Sorry, the diff exceeded the maximum number of {unit} ({most}).", [problem])
    return raw(text, "diff")


@route("GET", "~/compare/{basehead:path}", "contents:read")
def compare(call: Call) -> Reply:
    repository, git = call.repository, call.repository.git
    names = call.params["basehead"].partition("...")[::2]
    base, head = (
        found(repository.resolve(name.removeprefix(f"{repository.owner.login}:"))) for name in names
    )
    fork_point = found(git.merge_base(base, head), f"No common ancestor between {names[0]} and {names[1]}.")
    if call.wants("diff"):
        return diff_reply(git.diff(fork_point, head))
    ahead, behind = git.between(base, head), git.between(head, base)
    page_url = f"{repository.html_url}/compare/{base}...{head}"
    reply = call.page(
        ahead if {"page", "per_page"} & call.query.keys() else ahead[-MOST_COMMITS:],
        lambda sha: commits.commit(repository, sha),
        "commits",
        size=MOST_COMMITS,
        url=f"{repository.url}/compare/{base}...{head}",
        html_url=page_url,
        permalink_url=page_url,
        diff_url=f"{page_url}.diff",
        patch_url=f"{page_url}.patch",
        base_commit=commits.commit(repository, base),
        merge_base_commit=commits.commit(repository, fork_point),
        status=_comparison_status(bool(ahead), bool(behind)),
        ahead_by=len(ahead),
        behind_by=len(behind),
        total_commits=len(ahead),
    )
    if call.number("page", 1) == 1:
        files = git.diff(fork_point, head)[:MOST_DIFF_FILES]
        reply.body["files"] = [commits.changed_file(repository, head, file) for file in files]
    return reply


@route("GET", "~/commits", "contents:read")
def list_commits(call: Call) -> Reply:
    """List a ref's history, the newest first, filtered by `path` and by the author's login or address."""
    repository, author = call.repository, call.query.get("author", "").lower()

    def is_by_author(sha: str) -> bool:
        email = repository.git.commit(sha).author.email
        user = repository.world.user_by_email(email)
        return author in (email.lower(), user and user.login.lower())

    history = repository.git.log(repository.sha(call.query.get("sha", "HEAD")), call.query.get("path"))
    listed = [sha for sha in history if not author or is_by_author(sha)]
    return call.page(listed, lambda sha: commits.commit(repository, sha))


@route("GET", "~/commits/{commit_sha}/pulls", "pull_requests:read")
def commit_pulls(call: Call) -> Reply:
    return call.page(
        call.repository.pulls_with(call.repository.sha(call.params["commit_sha"])), discussion.pull_summary
    )


@route("GET", "~/commits/{ref:path}", "contents:read")
def get_commit(call: Call) -> Reply:
    repository = call.repository
    if not (sha := repository.resolve(call.params["ref"])):
        raise Refusal(422, f"No commit found for SHA: {call.params['ref']}")
    if call.wants("sha"):
        return raw(sha.encode(), "sha")
    files = repository.git.diff(next(iter(repository.git.commit(sha).parents), None), sha)
    if call.wants("diff"):
        return diff_reply(files)
    additions, deletions = sum(file.additions for file in files), sum(file.deletions for file in files)
    return call.page(
        files[:MOST_LISTED_FILES],
        lambda file: commits.changed_file(repository, sha, file),
        "files",
        size=MOST_DIFF_FILES,
        stats={"additions": additions, "deletions": deletions, "total": additions + deletions},
        **commits.commit(repository, sha),
    )


def _listed(call: Call, sha: str, path: str, entry: Entry) -> Json:
    repository, quoted = call.repository, quote(path)
    url, html_url = (
        f"{repository.url}/contents/{quoted}?ref={sha}",
        f"{repository.html_url}/blob/{sha}/{quoted}",
    )
    git_url = f"{repository.url}/git/{entry.kind}s/{entry.oid}"
    return {
        "type": {DIRECTORY: "dir", SYMLINK: "symlink"}.get(entry.mode, "file"),
        "name": posixpath.basename(path),
        "path": path,
        "sha": entry.oid,
        "size": len(repository.git.blob(entry.oid)) if entry.kind == "blob" else 0,
        "url": url,
        "git_url": git_url,
        "html_url": html_url,
        "download_url": None,
        "_links": {"self": url, "git": git_url, "html": html_url},
    }


@route("GET", "~/contents/{path:path}", "contents:read")
def get_contents(call: Call) -> Reply | Json | list[Json]:
    git, path = call.repository.git, call.params["path"].strip("/")
    found(call.repository.branches or None, "This repository is empty.")
    sha = call.repository.sha(call.query.get("ref", "HEAD"))
    entry = found(git.entry(git.commit(sha).tree, path))
    if entry.mode == DIRECTORY:
        children = list(git.tree(entry.oid).items())[:MOST_DIRECTORY_ENTRIES]
        return [_listed(call, sha, posixpath.join(path, name), child) for name, child in children]
    if entry.mode == SUBMODULE:
        remote = f"{call.world.web_url}/{quote(path)}.git"
        return _listed(call, sha, path, entry) | {"type": "submodule", "submodule_git_url": remote}
    if entry.mode == SYMLINK:
        target = git.blob(entry.oid).decode(errors="replace")
        target_path = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
        linked = None if target.startswith("/") else git.entry(git.commit(sha).tree, target_path)
        if not linked or not linked.mode.startswith("100"):
            return _listed(call, sha, path, entry) | {"target": target}
        path, entry = target_path, linked
    content = git.blob(entry.oid)
    if call.wants("raw"):
        return raw(content)
    if len(content) > MOST_INLINE_BYTES:
        return _listed(call, sha, path, entry) | {"content": "", "encoding": "none"}
    return _listed(call, sha, path, entry) | {
        "content": base64.encodebytes(content).decode(),
        "encoding": "base64",
    }


def _comparison_status(is_ahead: bool, is_behind: bool) -> str:
    if is_ahead:
        return "diverged" if is_behind else "ahead"
    return "behind" if is_behind else "identical"
