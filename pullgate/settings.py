"""Declares the operator's settings. Each is read from the variable `PULLGATE_<NAME>`."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple
from urllib.parse import urlsplit

from msgspec import Meta, Struct

from pullgate.analysis.config import Publish

Action = Literal[
    "pr.create",
    "pr.merge",
    "pr.update",
    "review.post",
    "issue.create",
    "issue.comment",
    "issue.close",
    "issue.update",
    "checks.rerun",
    "ci.run",
    "commit.push",
]
KeyAction = Literal[Action, "git.fetch"]
"""What a key can be allowed: the writes that it may ask for, and fetching with git, which masks nothing."""
Names = tuple[str, ...]


class NoticeRoute(NamedTuple):
    """Sends the notices of some requests to one webhook."""

    match: str
    """A glob over `owner/name`, or `@` and the login of a key's owner; in lower case."""
    url: str


def _about(description: str, *, least: float | None = None, secret: bool = False) -> Meta:
    """Describe a setting for docs/settings.md. `least` is its minimum, and a `secret` is never shown."""
    return Meta(description=description, ge=least, extra={"secret": secret})


class Settings(Struct, frozen=True, kw_only=True):
    """Holds the value of every setting. `SettingsSource` reads and checks them."""

    app_id: Annotated[str, _about("The App's id. Setup saves it, with the other credentials")] = ""
    private_key: Annotated[
        str,
        _about("The App's private key as PEM, which may have literal `\\n`s or be in base64", secret=True),
    ] = ""
    private_key_file: Annotated[str, _about("A file that holds the private key instead")] = ""
    webhook_secret: Annotated[
        str, _about("The secret that signs webhooks. Without one, no webhook is accepted", secret=True)
    ] = ""
    client_id: Annotated[str, _about("The App's client id, for signing in with GitHub")] = ""
    client_secret: Annotated[
        str, _about("The App's client secret, for signing in with GitHub", secret=True)
    ] = ""
    previous_webhook_secret: Annotated[
        str, _about("The old webhook secret, which is also accepted during a rotation", secret=True)
    ] = ""
    older_webhook_secrets: Annotated[
        str, _about("Still older webhook secrets, one on each line. The console fills this in", secret=True)
    ] = ""
    token_source: Annotated[
        Literal["auto", "app", "env", "gh"],
        _about(
            "Where the GitHub token comes from: `app`, `env` or `gh`. `auto` tries them in that "
            "order, but in `serve` and `worker` only `app`"
        ),
    ] = "auto"
    token_ref: Annotated[str, _about("The variable that holds the token for the source `env`")] = (
        "GITHUB_TOKEN"
    )
    github_api_url: Annotated[
        str,
        _about(
            "GitHub's API. For Enterprise Server, use `https://HOST/api/v3`. In Actions, the default "
            "is the runner's"
        ),
    ] = "https://api.github.com"
    redis_url: Annotated[
        str,
        _about(
            "A `redis://`, `rediss://` or `unix://` URL. Without it, Pullgate starts a private Redis",
            secret=True,
        ),
    ] = ""
    data_dir: Annotated[
        str, _about("The folder for credentials and the private Redis; by default in the user's data folder")
    ] = ""
    cache_dir: Annotated[
        str, _about("The folder for fetched code; by default `cache` in the data directory")
    ] = ""
    cache_mb: Annotated[
        int, _about("Megabytes that fetched code may take. The least recently used is deleted first", least=1)
    ] = 5000
    public_url: Annotated[
        str,
        _about("The address at which people and GitHub reach the service; by default the one it listens on"),
    ] = ""
    allowed_owners: Annotated[
        Names, _about("Accounts to serve, or `*`; by default the App's owner. Others are ignored")
    ] = ()
    operators: Annotated[Names, _about("GitHub logins who may manage keys and settings")] = ()
    approver_permission: Annotated[
        Literal["write", "admin"],
        _about("The access that a person needs to decide on a repository's writes: `write` or `admin`"),
    ] = "write"
    publish: Annotated[Publish | None, _about("Overrides every repository's `review.publish`")] = None
    observe_only: Annotated[
        bool, _about("Lets every pull request pass, with a status that says what would have failed")
    ] = False
    poll_interval: Annotated[
        float | None, _about("Seconds between sweeps: 60 for `poll`, 300 for `serve`; 0 is off")
    ] = None
    allowed_actions: Annotated[
        tuple[KeyAction, ...] | None,
        _about("The actions that any key may use: all by default, and none when empty"),
    ] = None
    approval_ttl: Annotated[float, _about("Seconds until a pending write expires", least=0.1)] = 86400
    max_pending: Annotated[int, _about("Pending requests that one key may have", least=1)] = 100
    key_rate: Annotated[int, _about("Calls a minute that one key may make", least=1)] = 1200
    audit_days: Annotated[int, _about("Days that the audit log is kept", least=1)] = 400
    notify_url: Annotated[
        str, _about("A Slack-compatible webhook for the requests that no route takes", secret=True)
    ] = ""
    notify_routes: Annotated[
        str, _about("Webhooks by repository or key owner: `acme/*=URL @alice=URL`", secret=True)
    ] = ""
    model_url: Annotated[
        str, _about("The model's endpoint, OpenAI-compatible or Anthropic's, such as `https://HOST/v1`")
    ] = ""
    model_api: Annotated[
        Literal["auto", "openai", "anthropic"],
        _about(
            "The endpoint's API: `openai` or `anthropic`. `auto` takes `anthropic` for its own host, "
            "or for a URL that ends in `/messages`"
        ),
    ] = "auto"
    model_name: Annotated[str, _about("The model to ask for")] = ""
    model_key: Annotated[str, _about("The endpoint's key, which is sent to that URL only", secret=True)] = ""
    model_repos: Annotated[
        Names, _about("Globs of the repositories whose code the service may send to the model")
    ] = ()
    model_temperature: Annotated[
        str,
        _about("The model's temperature, or `off` to leave it to the endpoint"),
        Meta(pattern=r"^(off|[0-9]|[0-9]?\.[0-9]+)$"),
    ] = "0"
    model_tools: Annotated[bool, _about("Whether the model may look things up in the repository")] = True
    model_budget: Annotated[
        int, _about("Characters of diff that the model gets for one review", least=1000)
    ] = 240_000
    model_chunk: Annotated[
        int,
        _about(
            "Characters in a conversation's first request. Its look-ups may take as many again", least=500
        ),
    ] = 96_000
    model_turns: Annotated[int, _about("Requests that one conversation with the model may take", least=1)] = 6
    model_review_tokens: Annotated[int, _about("Tokens that one review may take", least=1000)] = 1_500_000
    model_daily_tokens: Annotated[
        int, _about("Tokens that one repository may take in a day (UTC); 0 is no limit", least=0)
    ] = 30_000_000
    model_timeout: Annotated[float, _about("Seconds that one answer of the model may take", least=0.1)] = 120
    default_repo: Annotated[str, _about("The repository of a tool call that names none")] = ""
    auto_commit: Annotated[
        bool, _about("Whether the `pr-create` prompt may tell the agent to commit first")
    ] = False
    max_diff_chars: Annotated[int, _about("Characters of a diff on one page of a tool's reply", least=1)] = (
        8000
    )
    max_file_chars: Annotated[int, _about("Characters of a file on one page of a tool's reply", least=1)] = (
        12000
    )
    excerpt_chars: Annotated[int, _about("Characters in an excerpt in a tool's reply", least=1)] = 2000
    max_comments: Annotated[int, _about("Comments on one page of a tool's reply", least=1)] = 20
    job_timeout: Annotated[float, _about("Seconds that one attempt at a job may take", least=0.1)] = 600
    max_review_records: Annotated[
        int,
        _about(
            "How many closed pull requests, and how many agents' jobs, are kept for a repository", least=1
        ),
    ] = 50
    concurrency: Annotated[int, _about("Jobs that one worker runs at once", least=1)] = 16
    writes_per_minute: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        _about(
            "Writes a minute that GitHub allows an installation, by which comments are paced. The "
            "default is 80, or 0 (no limit) on Enterprise Server"
        ),
    ] = None
    writes_per_hour: Annotated[
        Annotated[int, Meta(ge=0)] | None,
        _about("The same for an hour. The default is 500, or 0 on Enterprise Server"),
    ] = None
    max_retries: Annotated[
        int, _about("How often a failed read, model request or job is tried again", least=0)
    ] = 3
    retry_base: Annotated[
        float, _about("Seconds before the first retry. Each further pause is twice as long", least=0)
    ] = 0.5
    retry_max_wait: Annotated[float, _about("Seconds that a pause between attempts may last", least=0)] = 60
    request_timeout: Annotated[float, _about("Seconds that GitHub may take to answer", least=0.01)] = 30
    log_level: Annotated[
        Literal["info", "warning", "error"],
        _about("The lowest level that is logged: `info`, `warning` or `error`"),
    ] = "info"
    url: Annotated[
        str, _about("The service's address, for commands such as `approvals`, `call` and `mcp`")
    ] = "http://127.0.0.1:8000"
    key: Annotated[str, _about("The Pullgate key that those commands use", secret=True)] = ""

    def __repr__(self) -> str:
        # The values are left out, so that no secret reaches a log or a traceback.
        return "Settings(…)"

    @property
    def has_app(self) -> bool:
        """Tell whether a GitHub App's id and private key are both set."""
        return bool(self.app_id and (self.private_key or self.private_key_file))

    @property
    def earlier_webhook_secrets(self) -> list[str]:
        """List the webhook secrets that were replaced and are still accepted."""
        earlier = [self.previous_webhook_secret, *self.older_webhook_secrets.splitlines()]
        return [secret for secret in earlier if secret]

    @property
    def notice_routes(self) -> list[NoticeRoute]:
        """List the routes in `notify_routes`, which spaces, commas or line breaks set apart."""
        pairs = (item.partition("=") for item in self.notify_routes.replace(",", " ").split())
        return [NoticeRoute(match.lower(), url) for match, _, url in pairs]

    @property
    def sends_notices(self) -> bool:
        """Tell whether any webhook is set for notices."""
        return bool(self.notify_url or self.notify_routes)

    @property
    def data_path(self) -> Path:
        """Return the data directory."""
        if self.data_dir:
            return Path(self.data_dir).expanduser().absolute()
        # Imported here to keep the start of other commands short.
        import platformdirs

        return platformdirs.user_data_path("pullgate")

    @property
    def cache_path(self) -> Path:
        """Return the folder of the git cache."""
        if self.cache_dir:
            return Path(self.cache_dir).expanduser().absolute()
        return self.data_path / "cache"

    @property
    def graphql_url(self) -> str:
        """Return the address of GitHub's GraphQL API."""
        return self.github_api_url.removesuffix("/v3") + "/graphql"

    @property
    def web_url(self) -> str:
        """Return the address of GitHub's web pages, which is also that of its git host."""
        api = urlsplit(self.github_api_url)
        # Enterprise Server has its API under a path, while github.com has it on the subdomain `api`.
        host = api.netloc if api.path else api.netloc.removeprefix("api.")
        return f"{api.scheme}://{host}"

    @property
    def minute_allowance(self) -> int:
        """Return the writes that an installation is taken to be allowed in a minute; 0 is no limit."""
        return self._allowance(self.writes_per_minute, on_github_com=80)

    @property
    def hour_allowance(self) -> int:
        """Return the writes that an installation is taken to be allowed in an hour; 0 is no limit."""
        return self._allowance(self.writes_per_hour, on_github_com=500)

    def _allowance(self, configured: int | None, *, on_github_com: int) -> int:
        if configured is not None:
            return configured
        # Enterprise Server has no rate limits until its administrator turns them on.
        is_enterprise_server = self.github_api_url.endswith("/api/v3")
        return 0 if is_enterprise_server else on_github_com

    def backoff(self, attempt: int) -> float:
        """Return the seconds to wait after a failed attempt. Attempts are counted from 1."""
        doublings = min(attempt - 1, 30)  # The bound keeps the power from overflowing.
        return min(self.retry_base * 2.0**doublings, self.retry_max_wait)
