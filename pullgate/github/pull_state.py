"""Reads all that a verdict depends on, and all that is already posted, in one query."""

from typing import Any

from pullgate.analysis.config import CONFIG_PATHS
from pullgate.github.client import GitHub
from pullgate.github.errors import Forbidden, NotFound
from pullgate.github.names import Repo
from pullgate.github.pull import Comment, CommitState, ConfigFiles, Gate, GateState, Pull, Thread

_CONFIG = (
    "fragment Config on Ref { target { oid ... on Commit {"
    + "".join(
        f' c{index}: file(path: "{path}") {{ object {{ ... on Blob {{ text isTruncated }} }} }}'
        for index, path in enumerate(CONFIG_PATHS)
    )
    + " } } }"
)
_OWNER = 'defaults: repository(owner: $owner, name: ".github") { defaultBranchRef { ...Config } }'
_COMMENT = """id fullDatabaseId url body createdAt lastEditedAt
    author { __typename login } editor { __typename login } reactionGroups { content viewerHasReacted }"""
_MORE = "pageInfo { hasNextPage endCursor }"
_LISTS = {
    "comments": f"{_MORE} nodes {{ {_COMMENT} }}",
    "reviewThreads": f"""{_MORE}
        nodes {{ id isResolved path line comments(first: 100) {{ nodes {{ {_COMMENT} }} }} }}""",
    "reviews": f"{_MORE} nodes {{ body author {{ __typename login }} }}",
}
_COMMIT = f"""fragment State on Commit {{
  oid
  status {{ contexts {{ context state description targetUrl createdAt creator {{ __typename login }} }} }}
  statusCheckRollup {{ contexts(first: 100, after: $after) {{ {_MORE} nodes {{ ... on CheckRun {{
    databaseId name status conclusion title detailsUrl externalId startedAt checkSuite {{ app {{ slug }} }}
  }} }} }} }}
  associatedPullRequests(first: 20) {{
    nodes {{ number state headRefOid baseRepository {{ nameWithOwner }} }} }}
}}"""
# `associatedPullRequests` leaves out those from forks.
_OPEN = f"""fragment Open on Repository {{
  pullRequests(states: OPEN, first: 100, after: $pulls, orderBy: {{field: UPDATED_AT, direction: DESC}}) {{
    {_MORE} nodes {{ number headRefOid }} }}
}}"""
_OPEN_QUERY = f"""query OpenPulls($owner: String!, $name: String!, $pulls: String) {{
  repository(owner: $owner, name: $name) {{ ...Open }}
}} {_OPEN}"""
_PULL_QUERY = f"""query PullState(
  $owner: String!, $name: String!, $number: Int!, $after: String, $pulls: String
) {{
  viewer {{ login }}
  {_OWNER}
  repository(owner: $owner, name: $name) {{ databaseId nameWithOwner ...Open pullRequest(number: $number) {{
    url title body state isDraft
    author {{ __typename login }} labels(first: 100) {{ nodes {{ name }} }}
    isCrossRepository headRepositoryOwner {{ login }} headRepository {{ nameWithOwner }} headRefName
    headRefOid baseRefName baseRefOid baseRef {{ ...Config }}
    commits(last: 1) {{ totalCount nodes {{ commit {{ ...State }} }} }}
    {" ".join(f"{name}(first: 100) {{ {fields} }}" for name, fields in _LISTS.items())}
  }} }}
}} {_CONFIG} {_COMMIT} {_OPEN}"""
_COMMIT_QUERY = f"""query CommitState(
  $owner: String!, $name: String!, $sha: GitObjectID!, $after: String, $pulls: String
) {{
  repository(owner: $owner, name: $name) {{ ...Open object(oid: $sha) {{ ...State }} }}
}} {_COMMIT} {_OPEN}"""
_BRANCH_QUERY = f"""query BranchState($owner: String!, $name: String!, $ref: String!) {{
  viewer {{ login }}
  {_OWNER}
  repository(owner: $owner, name: $name) {{ ref(qualifiedName: $ref) {{ ...Config }} }}
}} {_CONFIG}"""
# A missing settings file is NOT_FOUND, and a token that only sets statuses may not read check runs.
_TOLERATED = ("NOT_FOUND", "FORBIDDEN")
_REACTION_NAMES = {"THUMBS_UP": "+1", "THUMBS_DOWN": "-1"}
_RUN_STATES: dict[str, GateState] = {"": "pending", "success": "success", "failure": "failure"}


async def read_pull(github: GitHub, repo: Repo, number: int) -> Pull:
    """Read a pull request. It takes one request, unless one of its lists is longer than 100."""
    variables = {"owner": repo.owner, "name": repo.name, "number": number}
    data = await github.graphql(_PULL_QUERY, variables, tolerate=_TOLERATED)
    if not (data["repository"] or {}).get("pullRequest"):
        # Asking again without tolerance tells a missing permission from a missing pull request.
        try:
            data = await github.graphql(_PULL_QUERY, variables, tolerate=("NOT_FOUND",))
        except Forbidden as error:
            needs = "It takes the permissions pull_requests=read and contents=read."
            raise Forbidden(f"{needs} {error.message}", error.hint, status=403) from None
    repository = data["repository"] or {}
    pull = repository.get("pullRequest")
    if not pull:
        raise NotFound(f"{repo}#{number} is not a pull request that these credentials can see.", status=404)
    repo, viewer = Repo.parse(repository["nameWithOwner"]), data["viewer"]["login"]
    last = next((node["commit"] for node in _nodes(pull["commits"])), None)
    if last and last["oid"] == pull["headRefOid"]:
        head = await _commit_state(github, repo, last, repository["pullRequests"])
    else:
        head = await read_commit(github, repo, pull["headRefOid"])
    comments, threads, reviews = [
        await _read_all_pages(github, repo, number, name, pull[name]) for name in _LISTS
    ]
    is_open, author = pull["state"] == "OPEN", login_of(pull["author"])
    return Pull(
        repo=str(repo),
        repo_id=repository["databaseId"],
        number=number,
        url=pull["url"],
        title=pull["title"],
        body=pull["body"],
        is_open=is_open,
        draft=pull["isDraft"],
        author=author,
        foreign_branch=pull["isCrossRepository"]
        and (pull["headRepositoryOwner"] or {}).get("login") != author,
        labels=tuple(label["name"] for label in _nodes(pull["labels"])),
        head=head,
        head_repo=(pull["headRepository"] or {}).get("nameWithOwner", ""),
        head_ref=pull["headRefName"],
        commit_count=pull["commits"]["totalCount"],
        base_ref=pull["baseRefName"],
        # The tip of a merged pull request's base holds the change itself.
        base_tip=pull["baseRef"]["target"]["oid"] if is_open and pull["baseRef"] else pull["baseRefOid"],
        config_files=_config_files(github, repo, pull["baseRef"], data),
        comments=tuple(_comment(node, viewer) for node in comments),
        threads=tuple(_thread(node, viewer) for node in threads if _nodes(node["comments"])),
        review_texts=tuple(node["body"] for node in reviews if login_of(node["author"]) == viewer),
        viewer=viewer,
    )


async def read_commit(github: GitHub, repo: Repo, sha: str) -> CommitState:
    """Read a commit's statuses and check runs, and the open pull requests whose head it is."""
    found = await _commit_page(github, repo, sha, None)
    return await _commit_state(github, repo, found["object"], found["pullRequests"])


async def all_open_pulls(github: GitHub, repo: Repo, commit: CommitState) -> tuple[int, ...]:
    """Return every open pull request with this head, reading more pages where a fork's may be missing."""
    numbers, more, cursor = set(commit.open_pulls), commit.more_pulls, None
    while more:
        variables = {"owner": repo.owner, "name": repo.name, "pulls": cursor}
        page = (await github.graphql(_OPEN_QUERY, variables))["repository"]["pullRequests"]
        numbers.update(pull["number"] for pull in _nodes(page) if pull["headRefOid"] == commit.sha)
        more, cursor = page["pageInfo"]["hasNextPage"], page["pageInfo"]["endCursor"]
    return tuple(sorted(numbers))


async def read_branch_config(github: GitHub, repo: Repo, ref: str) -> tuple[ConfigFiles, str]:
    """Return the settings files that apply to a branch, and our own login."""
    variables = {"owner": repo.owner, "name": repo.name, "ref": ref}
    data = await github.graphql(_BRANCH_QUERY, variables, tolerate=("NOT_FOUND",))
    branch = (data["repository"] or {}).get("ref")
    if not branch:
        raise NotFound(f"{repo} has no branch {ref} that these credentials can see.", status=404)
    return _config_files(github, repo, branch, data), data["viewer"]["login"]


def login_of(actor: Any) -> str:
    """Return an actor's login as REST gives it. GraphQL leaves the `[bot]` off a bot's."""
    if not actor:
        return "ghost"
    login: str = actor["login"]
    return login.removesuffix("[bot]") + "[bot]" if actor["__typename"] == "Bot" else login


def run_state(conclusion: str, external_id: str | None) -> GateState:
    """Return a check run's state. GitHub has no `error` conclusion, so ours note it in the external id."""
    return "error" if external_id == "error" else _RUN_STATES.get(conclusion, "error")


async def _commit_page(github: GitHub, repo: Repo, sha: str, after: str | None) -> Any:
    variables = {"owner": repo.owner, "name": repo.name, "sha": sha, "after": after}
    data = await github.graphql(_COMMIT_QUERY, variables, tolerate=_TOLERATED)
    if not (data["repository"] or {}).get("object"):
        raise NotFound(f"{repo} has no commit {sha[:12]} that can be read with contents=read.", status=404)
    return data["repository"]


async def _commit_state(github: GitHub, repo: Repo, commit: Any, recent: Any) -> CommitState:
    runs: list[Any] = []
    page = commit
    hides_check_runs = False
    while contexts := (page["statusCheckRollup"] or {}).get("contexts"):
        runs += _nodes(contexts)
        # GitHub leaves a null in the place of each entry that it refuses.
        hides_check_runs |= None in (contexts["nodes"] or ())
        if not contexts["pageInfo"]["hasNextPage"]:
            break
        page = (await _commit_page(github, repo, commit["oid"], contexts["pageInfo"]["endCursor"]))["object"]
    latest = {
        (run.name, run.author): run for run in sorted(map(_check_run, runs), key=lambda run: run.run_id)
    }
    statuses = map(_status, (commit["status"] or {}).get("contexts", ()))
    associated = [
        pull
        for pull in _nodes(commit["associatedPullRequests"])
        if pull["state"] == "OPEN"
        and (pull["baseRepository"] or {}).get("nameWithOwner", "").lower() == str(repo).lower()
    ]
    pulls = {pull["number"] for pull in associated + _nodes(recent) if pull["headRefOid"] == commit["oid"]}
    gates = (*statuses, *latest.values())
    return CommitState(
        commit["oid"], gates, tuple(sorted(pulls)), recent["pageInfo"]["hasNextPage"], hides_check_runs
    )


def _nodes(connection: Any) -> list[Any]:
    """Return a connection's entries. The connection, its list and each entry may all be null."""
    return [node for node in (connection or {}).get("nodes") or () if node]


async def _read_all_pages(github: GitHub, repo: Repo, number: int, name: str, page: Any) -> list[Any]:
    """Return all entries of one of the pull request's lists, given its first page."""
    query = f"""query PullPage($owner: String!, $name: String!, $number: Int!, $after: String) {{
      repository(owner: $owner, name: $name) {{ pullRequest(number: $number) {{
        {name}(first: 100, after: $after) {{ {_LISTS[name]} }} }} }} }}"""
    nodes = _nodes(page)
    while page["pageInfo"]["hasNextPage"]:
        variables = {
            "owner": repo.owner,
            "name": repo.name,
            "number": number,
            "after": page["pageInfo"]["endCursor"],
        }
        page = (await github.graphql(query, variables))["repository"]["pullRequest"][name]
        nodes += _nodes(page)
    return nodes


def _config_files(github: GitHub, repo: Repo, branch: Any, data: Any) -> ConfigFiles:
    def files(ref: Any) -> dict[str, bytes]:
        entries = {path: ref["target"][f"c{index}"] for index, path in enumerate(CONFIG_PATHS)} if ref else {}
        blobs = {path: entry["object"] for path, entry in entries.items() if entry and entry["object"]}
        # What GitHub won't deliver whole as text must be refused, not read as an empty file.
        return {
            path: b"\0" if blob["text"] is None or blob["isTruncated"] else blob["text"].encode()
            for path, blob in blobs.items()
        }

    if data["defaults"]:
        owners_files = files(data["defaults"]["defaultBranchRef"])
        return ConfigFiles(files(branch), owners_files, is_owners=repo.name.lower() == ".github")
    if github.credential and github.credential.reaches_every_repository:
        return ConfigFiles(files(branch), {}, owner_repository="missing")
    return ConfigFiles(files(branch), {}, owner_repository="unknown")


def _comment(node: Any, viewer: str) -> Comment:
    author = login_of(node["author"])
    return Comment(
        id=int(node["fullDatabaseId"]),
        node_id=node["id"],
        url=node["url"],
        body=node["body"],
        author=author,
        created_at=node["createdAt"],
        editor=login_of(node["editor"]) if node["lastEditedAt"] else None,
        mine=author == viewer,
        own_reactions=frozenset(
            _REACTION_NAMES.get(group["content"], group["content"].lower())
            for group in node["reactionGroups"] or ()
            if group["viewerHasReacted"]
        ),
    )


def _thread(node: Any, viewer: str) -> Thread:
    comments = tuple(_comment(comment, viewer) for comment in _nodes(node["comments"]))
    return Thread(node["id"], node["isResolved"], node["path"], node["line"], comments)


def _status(node: Any) -> Gate:
    return Gate(
        state=node["state"].lower().replace("expected", "pending"),
        description=node["description"] or "",
        url=node["targetUrl"] or "",
        name=node["context"],
        at=node["createdAt"],
        author=login_of(node["creator"]) if node["creator"] else "",
    )


def _check_run(node: Any) -> Gate:
    conclusion = (node["conclusion"] or "").lower() if node["status"] == "COMPLETED" else ""
    app = (node["checkSuite"] or {}).get("app") or {}
    return Gate(
        state=run_state(conclusion, node["externalId"]),
        description=node["title"] or "",
        url=node["detailsUrl"] or "",
        kind="check-run",
        name=node["name"],
        at=node["startedAt"] or "",
        author=f"{app.get('slug')}[bot]",
        run_id=node["databaseId"],
        conclusion=conclusion,
    )
