"""`pullgate push`: the branch's new commits, as one commit that waits for approval."""

import argparse
import sys

from pullgate.errors import PullgateError
from pullgate_cli.asking import add_write_options, ask, body_of, service_for
from pullgate_cli.local_branch import LocalBranch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--pr", action="store_true", help="open a pull request in the same approval")
    parser.add_argument("--title", help="the pull request's; by default the first commit's subject")
    parser.add_argument("--draft", action="store_true")
    parser.add_argument("--base", metavar="BRANCH", help="by default the origin's default branch")
    add_write_options(parser)


def run(args: argparse.Namespace) -> int:
    service, branch = service_for(args), LocalBranch(args.directory, args.base)
    tip = service.tool("gh_repo", repo=args.repo, branch=branch.name).get("branch")
    twin = branch.commit_like(tip) if tip else ""
    since = twin or (tip and branch.pushed) or branch.fork_point
    if not since:
        raise PullgateError(f"It isn't clear where {branch.name} starts.", "Name its base with --base.")
    if not (files := branch.files_since(since)):
        raise PullgateError(
            f"{branch.name} has nothing new to push.", "Commit first, or use `pullgate pr create`."
        )
    if branch.has_uncommitted_work:
        print("Uncommitted work is left out.", file=sys.stderr)
    pull = {"title": args.title or branch.title, "body": body_of(args), "draft": args.draft}
    return ask(
        service,
        args,
        "commit_push",
        branch=branch.name,
        message="\n\n".join(branch.messages_since(since)) or f"Update {branch.name}",
        files=files,
        parent=tip["sha"] if twin else since,
        base=branch.base,
        pull_request=pull if args.pr else None,
    )
