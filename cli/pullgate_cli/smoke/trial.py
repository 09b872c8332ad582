"""Takes one pull request from its first commit to its merge, through the service's own API."""

import asyncio
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import httpx

from pullgate.analysis.config import GateConfig
from pullgate.errors import PullgateError
from pullgate.review.comments import markers
from pullgate_cli.git_remote import GitRemote
from pullgate_cli.service_client import ServiceError, approval_path, envelope_of
from pullgate_cli.smoke.waiting import poll

_PATH = "smoke.txt"
_RISKY = f"{'<' * 7} ours\nblue\n{'=' * 7}\ngreen\n{'>' * 7} theirs\n"
_SAFE = "blue\n"


class Trial:
    """Asks for each kind of write as an agent, and approves it as a person."""

    def __init__(
        self, agent: httpx.AsyncClient, admin: httpx.AsyncClient, remote: GitRemote, tag: str, wait: float
    ) -> None:
        self._remote = remote
        self._agent = agent
        self._admin = admin
        self._tag = tag
        self._wait = wait

    async def run(self) -> None:
        """Run every step on branches of the trial's own, and raise at the first that fails."""
        tag, base, head = self._tag, f"{self._tag}/base", f"{self._tag}/head"
        await self._push(base, "README.smoke", "A base for the smoke test.\n")
        risky = await self._push(head, _PATH, _RISKY, base=base)
        pull = (await self._write("pr_create", title=tag, head=head, base=base))["number"]
        await self._await_verdict(pull, risky, "failure")
        await self._until("one inline comment", lambda: self._findings(pull, lambda found: len(found) == 1))

        job = (await self._tool("review_start", pr=pull))["job_id"]
        await self._until("the review job", lambda: self._is_done(job))
        await self._write("review_post", job_id=job, mode="inline")
        await self._open_and_resolve_a_thread(pull)
        await self._write("ci_run", pr=pull, task="report")
        await self._write("pr_update", pr=pull, ready=False, title=f"{tag}, edited")
        await self._write("pr_update", pr=pull, ready=True)

        await self._await_verdict(pull, await self._push(head, _PATH, _SAFE, parent=risky), "success")
        await self._until(
            "the comment, resolved and not doubled",
            lambda: self._findings(pull, lambda found: [each.get("resolved") for each in found] == [True]),
        )
        await self._use_git(pull, head)
        await self._catch_up_with_base(pull, base)
        await self._write("pr_merge", pr=pull, delete_branch=True)
        await self._until("the merged file", lambda: self._holds(base, _SAFE))

        issue = (await self._write("issue_open", title=tag))["number"]
        await self._write("issue_comment", number=issue, body="A comment from the smoke test.")
        await self._write("issue_update", number=issue, title=f"{tag}, edited")
        await self._write("issue_close", number=issue)
        await self._until("the issue's comment", lambda: self._has_comment(issue))
        # GitHub's index lags, so these only have to be answered.
        await self._tool("gh_search", q=tag)
        await self._tool("gh_repo_search", q="scratch")
        print("ok  searches")

    async def _open_and_resolve_a_thread(self, pull: int) -> None:
        """Use a thread of the agent's own, so that the finding's is left for Pullgate to resolve."""
        remark = "A remark from the smoke test."
        finding = {"path": _PATH, "line": 4, "quote": "green", "message": remark}
        await self._write("review_post", pr=pull, findings=[finding], mode="inline")
        comments = (await self._tool("gh_review", pr=pull, fields=["comments"]))["comments"]
        comment = next(each for each in comments if remark in each["body"] and each.get("path"))
        await self._write("thread_resolve", pr=pull, threads=[{"id": comment["id"], "reply": "Seen."}])

    async def _catch_up_with_base(self, pull: int, base: str) -> None:
        before = (await self._tool("gh_checks", pr=pull))["head_sha"]
        await self._push(base, "moved.txt", "The base has moved.\n")
        await self._write("pr_update_branch", pr=pull)

        async def new_head() -> str:
            head = (await self._tool("gh_checks", pr=pull))["head_sha"]
            return "" if head == before else str(head)

        await self._await_verdict(pull, await self._until("the updated branch", new_head), "success")

    async def _push(self, branch: str, path: str, content: str, **more: str) -> str:
        files = [{"path": path, "content": content}]
        return str(
            (await self._write("commit_push", branch=branch, message=self._tag, files=files, **more))["sha"]
        )

    async def _use_git(self, pull: int, branch: str) -> None:
        """Clone the pull request's branch, push a commit to it, replace that commit, and fetch another."""
        with tempfile.TemporaryDirectory() as name:
            checkout = Path(name)

            async def git(*arguments: str) -> str:
                return await asyncio.to_thread(self._remote.check, checkout, *arguments)

            await git("clone", "--depth=1", f"--branch={branch}", self._remote.url, ".")
            print("ok  git clone")
            await git("config", "user.name", "Pullgate smoke test")
            await git("config", "user.email", "smoke@pullgate.invalid")
            sha = ""
            for step, options in (("git push", ()), ("git push --force", ("--amend",))):
                (checkout / "pushed.txt").write_text(f"{step}\n")
                await git("add", "pushed.txt")
                await git("commit", "--no-gpg-sign", "--no-verify", f"--message={self._tag}", *options)
                request_id, _ = await asyncio.to_thread(self._remote.ask_to_push, checkout, branch, (), sha)
                await self._approve(step, await _call(self._agent, "GET", approval_path(request_id)))
                sha = await git("rev-parse", "HEAD")
                await self._await_verdict(pull, sha, "success")

            moved = await self._push(branch, "fetched.txt", "A commit to fetch.\n", parent=sha)

            async def fetches_it() -> bool:
                await git("fetch", "origin", branch)
                return await git("rev-parse", "FETCH_HEAD") == moved

            await self._until("git fetch", fetches_it)
            await self._await_verdict(pull, moved, "success")

    async def _write(self, tool: str, /, **arguments: Any) -> Any:
        return await self._approve(tool, await self._tool(tool, **arguments))

    async def _approve(self, tool: str, request: Any) -> Any:
        await _call(
            self._admin, "POST", approval_path(request["id"], "approve"), {"digest": request["digest"]}
        )

        async def outcome() -> Any:
            now = await _call(self._admin, "GET", f"{approval_path(request['id'])}?wait=10")
            if now["state"] not in ("approved", "done"):
                raise PullgateError(f"{tool} ended as {now['state']}: {now['outcome']['message']}")
            return now["outcome"]

        return await self._until(tool, outcome)

    async def _await_verdict(self, pull: int, sha: str, state: str) -> None:
        async def is_shown() -> bool:
            found = await self._tool("gh_checks", pr=pull)
            states = [each["state"] for each in found["checks"] if each["name"] == GateConfig().name]
            return (found["head_sha"], states) == (sha, [state])

        await self._until(f"the verdict `{state}`", is_shown)

    async def _findings(self, pull: int, are_right: Callable[[list[Any]], bool]) -> bool:
        comments = (await self._tool("gh_review", pr=pull, fields=["comments"]))["comments"]
        posted = [each for each in comments if each["body"].startswith(f"{markers.PREFIX}finding")]
        return are_right([each for each in posted if "conflict-marker" in each["body"]])

    async def _is_done(self, job: str) -> bool:
        return bool((await self._tool("job_output", job_id=job, wait=10))["state"] == "done")

    async def _holds(self, branch: str, content: str) -> bool:
        try:
            return bool((await self._tool("gh_file", path=_PATH, ref=branch))["content"] == content)
        except ServiceError as error:
            if error.code != "not_found":
                raise
            return False

    async def _has_comment(self, issue: int) -> bool:
        return len((await self._tool("gh_issue", action="comments", number=issue))["comments"]) == 1

    async def _tool(self, tool: str, /, **arguments: Any) -> Any:
        return await _call(self._agent, "POST", f"/api/tools/{tool}", arguments)

    async def _until(self, what: str, look: Callable[[], Awaitable[Any]]) -> Any:
        found = await poll(look, self._wait)
        if not found:
            raise PullgateError(f"Waited {self._wait:g} s for {what}.", "Run `pullgate doctor`.")
        print(f"ok  {what}", flush=True)
        return found


async def _call(client: httpx.AsyncClient, method: str, path: str, body: object = None) -> Any:
    try:
        reply = envelope_of(await client.request(method, path, json=body))
    except httpx.HTTPError:
        raise PullgateError(
            f"The service at {client.base_url} doesn't answer.", "Start `pullgate serve`."
        ) from None
    if not reply["ok"]:
        problem = reply["error"]
        raise ServiceError(problem["code"], f"{path}: {problem['message']}", problem["hint"])
    return reply["result"]
