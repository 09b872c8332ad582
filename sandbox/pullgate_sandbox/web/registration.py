"""Serves the pages that register an App from a manifest, and install it."""

import ipaddress
from collections.abc import Iterator
from typing import Annotated, Literal
from urllib.parse import urlsplit

import msgspec
from starlette.datastructures import URL
from starlette.responses import RedirectResponse, Response

from pullgate_sandbox.errors import Refusal, found
from pullgate_sandbox.model.accounts import App, Installation, slug_of
from pullgate_sandbox.model.repository import AUTHOR
from pullgate_sandbox.model.webhooks import EVENT_PERMISSIONS
from pullgate_sandbox.model.world import World
from pullgate_sandbox.web.rendering import Visit, notice, page, render

INVALID = "Invalid GitHub App configuration"
FLOW_SECONDS = 3600
LONGEST_NAME = 34


class Hook(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    active: bool = True


class Manifest(msgspec.Struct, forbid_unknown_fields=True):
    url: str
    name: str = ""
    description: str = ""
    hook_attributes: Hook | None = None
    redirect_url: str | None = None
    callback_urls: Annotated[list[str], msgspec.Meta(max_length=10)] = []
    setup_url: str | None = None
    setup_on_update: bool = False
    request_oauth_on_install: bool = False
    public: bool = False
    default_events: list[str] = []
    default_permissions: dict[str, Literal["read", "write", "admin"]] = {}


def redirect(url: str, **query: object) -> Response:
    given = {name: value for name, value in query.items() if value}
    return RedirectResponse(URL(url).include_query_params(**given), 302)


def _is_public(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    try:
        return ipaddress.ip_address(host).is_global
    except ValueError:
        return "." in host and not host.endswith((".localhost", ".local"))


def _objections(world: World, manifest: Manifest) -> Iterator[str]:
    hook = manifest.hook_attributes
    if hook and world.switches.require_public_hook_url and not _is_public(hook.url):
        yield "Hook url is not supported because it isn't reachable over the public Internet"
    if manifest.default_events and not hook:
        yield "Hook url cannot be blank"
    for event in manifest.default_events:
        if event not in EVENT_PERMISSIONS:
            yield f"Default events unsupported: {event}"
        elif EVENT_PERMISSIONS[event] not in (*manifest.default_permissions, "metadata"):
            yield f"Default events are not supported by permissions: {event}"


def _taken(world: World, name: str) -> bool:
    return any(app.slug == slug_of(name) for app in world.apps)


@page("POST", "/settings/apps/new")
@page("POST", "/organizations/{org}/settings/apps/new")
def review_manifest(visit: Visit) -> Response:
    world = visit.world
    owner = found(world.users.get(visit["org"].lower())) if visit["org"] else world.user(AUTHOR)
    found(not visit["org"] or owner.type == "Organization" or None)
    try:
        manifest = msgspec.json.decode(visit["manifest"], type=Manifest)
    except msgspec.DecodeError as error:
        raise Refusal(422, INVALID, [str(error)]) from None
    if objections := list(_objections(world, manifest)):
        raise Refusal(422, INVALID, objections)
    name = manifest.name or "New App"
    return render(
        "register",
        manifest=manifest,
        owner=owner,
        name=f"{name} {len(world.apps) + 1}" if _taken(world, name) else name,
        draft=world.issue_code((manifest, owner.login, visit["state"]), FLOW_SECONDS),
    )


@page("POST", "/settings/apps")
def create_app(visit: Visit) -> Response:
    world, name = visit.world, visit["name"]
    if not slug_of(name) or len(name) > LONGEST_NAME or _taken(world, name):
        raise Refusal(422, INVALID, [f"The name must be unused, and have 1 to {LONGEST_NAME} characters"])
    match world.redeem_code(visit["draft"]):
        case (Manifest() as manifest, str(owner), str(state)):
            hook = manifest.hook_attributes
        case _:
            raise Refusal(404, "This form was sent already, or is more than an hour old")
    app = world.create_app(
        name,
        owner,
        permissions={"metadata": "read", **manifest.default_permissions},
        events=manifest.default_events,
        hook_url=hook.url if hook and hook.active else None,
        callback_urls=manifest.callback_urls,
        setup_url=manifest.setup_url,
        public=manifest.public,
    )
    if not app.hook_url:
        app.webhook_secret = None
    return redirect(
        manifest.redirect_url or app.html_url, code=world.issue_code(app, FLOW_SECONDS), state=state
    )


def _app(visit: Visit) -> App:
    return found(next((app for app in visit.world.apps if app.slug == visit["slug"]), None))


def _accounts(app: App) -> list[str]:
    """A private App can be installed on its owner alone."""
    others = (user.login for user in app.world.users.values() if app.public and user.type != "Bot")
    return list(dict.fromkeys([app.owner.login, *others]))


@page("GET", "/apps/{slug}")
@page("GET", "/apps/{slug}/installations/new")
def offer_installation(visit: Visit) -> Response:
    return render("install", app=_app(visit), accounts=_accounts(_app(visit)), state=visit["state"])


@page("POST", "/apps/{slug}/installations")
def install(visit: Visit) -> Response:
    app = _app(visit)
    if visit["account"] not in _accounts(app):
        raise Refusal(403, f"{app.name} is private to {app.owner.login}")
    installation = app.installations.get(visit.world.user(visit["account"])) or app.install(visit["account"])
    if not app.setup_url:
        return redirect(f"/settings/installations/{installation.id}")
    return redirect(
        app.setup_url, installation_id=installation.id, setup_action="install", state=visit["state"]
    )


@page("GET", "/settings/installations/{id:int}")
def show_installation(visit: Visit) -> Response:
    installation = visit.world.find(Installation, visit["id"])
    title = f"{installation.app.name} is installed on {installation.account.login}"
    return notice(title, *(repository.full_name for repository in installation.repositories))
