"""Serves the routes for blobs, trees, commits and refs."""

import base64
import binascii
from itertools import islice
from typing import Literal, NotRequired, TypedDict

from pullgate_sandbox.errors import Json, Refusal, found
from pullgate_sandbox.git.history import Entry, Signature
from pullgate_sandbox.model import pushing
from pullgate_sandbox.model.clock import from_iso
from pullgate_sandbox.rest.contents import raw
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import commits


class TreeChange(TypedDict):
    path: str
    mode: Literal["100644", "100755", "040000", "160000", "120000"]
    sha: NotRequired[str | None]
    content: NotRequired[str]


class Person(TypedDict):
    name: str
    email: str
    date: NotRequired[str]


def _held(call: Call, oid: str, kind: str, status: int = 422) -> str:
    if call.repository.git.kind(oid) != kind:
        raise Refusal(status, "Not Found" if status == 404 else f"{oid} is not a valid {kind}")
    return oid


def _require_history(call: Call) -> None:
    if not call.repository.branches:
        raise Refusal(409, "Git Repository is empty.")


@route("GET", "~/git/blobs/{file_sha}", "contents:read")
def get_blob(call: Call) -> Reply | Json:
    oid = _held(call, call.params["file_sha"], "blob", 404)
    content = call.repository.git.blob(oid)
    if call.wants("raw"):
        return raw(content)
    return {
        "sha": oid,
        "node_id": commits.object_id(call.repository, oid),
        "url": f"{call.repository.url}/git/blobs/{oid}",
        "size": len(content),
        "content": base64.encodebytes(content).decode(),
        "encoding": "base64",
    }


@route("POST", "~/git/blobs", "contents:write")
def create_blob(call: Call) -> Reply:
    _require_history(call)
    content = call.need("content").encode()
    if call.optional("encoding", Literal["utf-8", "base64"]) == "base64":
        try:
            content = base64.b64decode(content)
        except binascii.Error:
            raise Refusal(422, "content is not valid Base64") from None
    oid = call.repository.git.write("blob", content)
    return Reply({"sha": oid, "url": f"{call.repository.url}/git/blobs/{oid}"}, 201)


def _tree(call: Call, oid: str, recursive: bool) -> Json:
    git, home, limit = call.repository.git, call.repository.url, call.world.switches.tree_limit
    entries = list(islice(git.walk(oid), limit + 1) if recursive else git.tree(oid).items())
    truncated = recursive and len(entries) > limit
    rows = []
    for path, entry in entries[:limit] if truncated else entries:
        rows.append(row := dict[str, str | int](path=path, mode=entry.mode, type=entry.kind, sha=entry.oid))
        if entry.kind != "commit":
            row["url"] = f"{home}/git/{entry.kind}s/{entry.oid}"
        if entry.kind == "blob":
            row["size"] = git.size(entry.oid)
    return {"sha": oid, "url": f"{home}/git/trees/{oid}", "tree": rows, "truncated": truncated}


@route("GET", "~/git/trees/{tree_sha:path}", "contents:read")
def get_tree(call: Call) -> Json:
    _require_history(call)
    oid = found(call.repository.lookup(call.params["tree_sha"]))
    if call.repository.git.kind(oid) == "commit":
        oid = call.repository.git.commit(oid).tree
    return _tree(call, _held(call, oid, "tree"), "recursive" in call.query)


@route("POST", "~/git/trees", "contents:write")
def create_tree(call: Call) -> Reply:
    _require_history(call)
    git, base = call.repository.git, call.optional("base_tree")
    if base:
        base = git.commit(base).tree if git.kind(base) == "commit" else _held(call, base, "tree")
    changes: dict[str, Entry | None] = {}
    for change in call.need("tree", list[TreeChange]):
        path = change["path"]
        pushing.check_path(call.token, call.repository, path, call.permissions)
        if ("sha" in change) == ("content" in change):
            raise Refusal(
                422,
                "Must supply either tree.sha or tree.content. Request will be rejected if both are present.",
            )
        oid = git.write("blob", change["content"].encode()) if "content" in change else change["sha"]
        changes[path] = entry = Entry(change["mode"], oid) if oid else None
        if entry and entry.kind != "commit":
            _held(call, entry.oid, entry.kind)
        if not entry and not (base and git.entry(base, path)):
            raise Refusal(422, "GitRPC::BadObjectState")
    return Reply(_tree(call, git.write_tree(base, changes), False), 201)


@route("GET", "~/git/commits/{commit_sha}", "contents:read")
def get_git_commit(call: Call) -> Json:
    return commits.git_commit(call.repository, _held(call, call.params["commit_sha"], "commit", 404))


def _signature(call: Call, role: str, default: Signature) -> Signature:
    if not (person := call.optional(role, Person)):
        return default
    return Signature(
        person["name"], person["email"], from_iso(person["date"]) if "date" in person else default.time
    )


@route("POST", "~/git/commits", "contents:write")
def create_commit(call: Call) -> Reply:
    tree = _held(call, call.need("tree"), "tree")
    parents = [_held(call, sha, "commit") for sha in call.optional("parents", list[str], [])]
    author = _signature(call, "author", call.token.actor.signature())
    committer = _signature(call, "committer", author)
    sha = call.repository.git.write_commit(tree, parents, call.need("message"), author, committer)
    return Reply(commits.git_commit(call.repository, sha), 201)


def _ref(call: Call, name: str) -> Json:
    repository, (kind, _, short) = call.repository, name.partition("/")
    sha = found({"heads": repository.branches, "tags": repository.tags}.get(kind, {}).get(short))
    return {
        "ref": f"refs/{name}",
        "node_id": f"REF_{repository.id}_{name}",
        "url": f"{repository.url}/git/refs/{name}",
        "object": {"type": "commit", "sha": sha, "url": f"{repository.url}/git/commits/{sha}"},
    }


def _existing_branch(call: Call) -> str:
    kind, _, branch = call.params["ref"].partition("/")
    if kind != "heads" or branch not in call.repository.branches:
        raise Refusal(422, "Reference does not exist")
    return branch


@route("GET", "~/git/ref/{ref:path}", "contents:read")
def get_ref(call: Call) -> Json:
    _require_history(call)
    return _ref(call, call.params["ref"])


@route("GET", "~/git/matching-refs/{ref:path}", "contents:read")
def list_matching_refs(call: Call) -> Reply:
    _require_history(call)
    refs = [f"heads/{name}" for name in call.repository.branches]
    refs += [f"tags/{name}" for name in call.repository.tags]
    return Reply([_ref(call, ref) for ref in sorted(refs) if ref.startswith(call.params["ref"])])


@route("POST", "~/git/refs", "contents:write")
def create_ref(call: Call) -> Reply:
    _require_history(call)
    ref, sha = call.need("ref"), _held(call, call.need("sha"), "commit")
    if (branch := ref.removeprefix("refs/heads/")) == ref:
        raise Refusal(422, f"{ref} is not a valid ref name.")
    if branch in call.repository.branches:
        raise Refusal(422, "Reference already exists")
    if any(
        f"{a}/".startswith(f"{b}/")
        for other in call.repository.branches
        for a, b in ((other, branch), (branch, other))
    ):
        raise Refusal(422, "Reference update failed")
    pushing.push(call.token, call.repository, branch, sha, call.permissions)
    return Reply(_ref(call, f"heads/{branch}"), 201)


@route("PATCH", "~/git/refs/{ref:path}", "contents:write")
def update_ref(call: Call) -> Json:
    branch, sha = _existing_branch(call), _held(call, call.need("sha"), "commit")
    pushing.push(
        call.token, call.repository, branch, sha, call.permissions, force=call.optional("force", bool, False)
    )
    return _ref(call, call.params["ref"])


@route("DELETE", "~/git/refs/{ref:path}", "contents:write")
def delete_ref(call: Call) -> Reply:
    branch = _existing_branch(call)
    if branch == call.repository.default_branch:
        raise Refusal(422, "Cannot delete the default branch")
    if any(not rule.name_pattern for rule in call.repository.protections_of(branch)):
        raise Refusal(422, "Cannot delete this protected branch")
    call.repository.delete_branch(branch, user=call.login)
    return Reply(status=204)
