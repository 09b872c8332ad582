"""Runs `pullgate jobs`, which starts, shows, stops and posts an agent's background reviews."""

import argparse
import itertools
from typing import Any

from pullgate.escaping import one_line
from pullgate_cli.asking import add_client_options, add_write_options, ask, body_of, service_for
from pullgate_cli.exit_codes import EXIT_CODES
from pullgate_cli.render.output import print_json
from pullgate_cli.service_client import Service, waits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the command's arguments."""
    verbs = parser.add_subparsers(dest="verb", metavar="VERB", required=True)
    start = verbs.add_parser("start", help="review a pull request in the background")
    start.add_argument("pr", metavar="PR")
    listing = verbs.add_parser("list", help="list this key's jobs")
    show = verbs.add_parser("show", help="show a job's state and findings")
    stop = verbs.add_parser("stop", help="stop a job")
    post = verbs.add_parser("post", help="ask to post a finished review")
    post.add_argument("--mode", choices=("summary", "inline"), default="summary")
    for each in (show, stop, post):
        each.add_argument("job_id", metavar="JOB")
    for each in (start, listing, show, stop):
        add_client_options(each)
    add_write_options(post)


def run(args: argparse.Namespace) -> int:
    """Carry out the verb. The exit code is that of any finished review's verdict."""
    service = service_for(args)
    if args.verb == "post":
        return ask(service, args, "review_post", job_id=args.job_id, mode=args.mode, body=body_of(args))
    if args.verb == "list":
        result = service.tool("job_list", repo=args.repo)
    elif args.verb == "stop":
        result = service.tool("job_kill", job_id=args.job_id)
    elif args.verb == "show":
        result = _output(service, args.job_id, args.wait)
    else:
        result = service.tool("review_start", repo=args.repo, pr=args.pr)
        if args.wait:
            result = _output(service, result["job_id"], args.wait)
    if args.format == "json":
        print_json(result)
    else:
        for job in result.get("jobs", [result]):
            _print(job)
    if result.get("state") == "failed":
        return EXIT_CODES["error"]
    return EXIT_CODES[result.get("report", {}).get("verdict", "success")]


def _output(service: Service, job_id: str, wait: float) -> Any:
    """Wait for the job to end, and join all the pages of its report."""
    for seconds in itertools.chain([0], waits(wait)):
        result = service.tool("job_output", job_id=job_id, wait=seconds)
        if result["state"] not in ("queued", "running"):
            break
    while cursor := result.pop("cursor", None):
        page = service.tool("job_output", job_id=job_id, cursor=cursor)
        result["cursor"] = page.get("cursor")
        for part in ("findings", "files"):
            result["report"][part] += page["report"][part]
    return result


def _print(job: Any) -> None:
    report = job.get("report", {})
    about = f"{job['repo']}#{job['pr']}" if "repo" in job else report.get("verdict", job.get("problem", ""))
    print(one_line(f"{job['job_id']}  {job['state']}  {about}".rstrip()))
    for each in report.get("findings", ()):
        place = ":".join(str(part) for part in (each["path"], each["line"]) if part)
        print(one_line(f"{place} {each['severity']}: {each['message']} [{each['rule']}]".lstrip()))
