"""Serves the routes for the App, its installations, its tokens and its webhook."""

from typing import Literal

from pullgate_sandbox.errors import Json, Refusal, found
from pullgate_sandbox.model.accounts import App, Installation
from pullgate_sandbox.model.clock import iso
from pullgate_sandbox.model.repository import Repository
from pullgate_sandbox.model.tokens import grants
from pullgate_sandbox.model.webhooks import Delivery
from pullgate_sandbox.server.routing import Call, Reply, route
from pullgate_sandbox.shapes import accounts

FOREIGN_REPOSITORY = (
    "There is at least one repository that does not exist or is not accessible to the parent installation."
)


def _app(call: Call) -> App:
    return found(call.token.app)


def _installation(call: Call) -> Installation:
    installation = call.world.find(Installation, call.params["installation_id"])
    return found(installation if installation.app is _app(call) and not installation.removed else None)


@route("GET", "/app", "jwt")
def get_app(call: Call) -> Json:
    return accounts.app(_app(call)) | {"installations_count": len(_app(call).installations)}


@route("POST", "/app-manifests/{code}/conversions", "anyone")
def convert_manifest(call: Call) -> Reply:
    app = call.world.redeem_code(call.params["code"])
    if not isinstance(app, App):
        raise Refusal(404, "Not Found")
    keys = {"client_secret": app.client_secret, "webhook_secret": app.webhook_secret, "pem": app.private_key}
    return Reply(accounts.app(app) | keys, 201)


@route("GET", "/app/installations", "jwt")
def list_installations(call: Call) -> Reply:
    return call.page(list(_app(call).installations.values()), accounts.installation)


@route("GET", "/app/installations/{installation_id:int}", "jwt")
def get_installation(call: Call) -> Json:
    return accounts.installation(_installation(call))


@route("GET", "~/installation", "jwt")
def repository_installation(call: Call) -> Json:
    return accounts.installation(found(_app(call).installation_for(call.repository)))


@route("GET", "/users/{username}/installation", "jwt")
@route("GET", "/orgs/{org}/installation", "jwt")
def account_installation(call: Call) -> Json:
    account = found(call.world.users.get((call.params.get("org") or call.params["username"]).lower()))
    found("org" not in call.params or account.type == "Organization" or None)
    return accounts.installation(found(_app(call).installations.get(account)))


def _narrowed(call: Call, installation: Installation) -> list[Repository] | None:
    names, ids = call.optional("repositories", list[str], []), call.optional("repository_ids", list[int], [])
    try:
        chosen = [call.world.repository(f"{installation.account.login}/{name}") for name in names]
        chosen += [call.world.find(Repository, id) for id in ids]
    except Refusal:
        raise Refusal(422, FOREIGN_REPOSITORY) from None
    if not all(installation.covers(each) and not each.deleted for each in chosen):
        raise Refusal(422, FOREIGN_REPOSITORY)
    return chosen or None


@route("POST", "/app/installations/{installation_id:int}/access_tokens", "jwt")
def mint_token(call: Call) -> Reply:
    installation = _installation(call)
    asked = call.optional("permissions", dict[str, Literal["read", "write", "admin"]], {})
    if not all(grants(installation.permissions, name, level) for name, level in asked.items()):
        raise Refusal(422, "The permissions requested are not granted to this installation.")
    repositories = _narrowed(call, installation)
    permissions = {"metadata": "read", **(asked or installation.permissions)}
    secret = call.world.installation_token(installation, permissions, repositories)
    shape: Json = {
        "token": secret,
        "expires_at": iso(call.world.tokens[secret].expires_at),
        "permissions": permissions,
        "repository_selection": "selected" if repositories else accounts.selection(installation),
    }
    if repositories:
        shape["repositories"] = [accounts.repository(each) for each in repositories]
    return Reply(shape, 201)


@route("GET", "/installation/repositories", "installation")
def installation_repositories(call: Call) -> Reply:
    reached = [each for each in call.world.repositories if call.token.reaches(each)]
    return call.page(reached, accounts.repository, "repositories", total_count=len(reached))


@route("GET", "/app/hook/config", "jwt")
def hook_config(call: Call) -> Json:
    app = _app(call)
    secret = {"secret": "********"} if app.webhook_secret else {}
    return {"url": found(app.hook_url), "content_type": app.hook_content_type, "insecure_ssl": "0", **secret}


def _deliveries(call: Call) -> list[Delivery]:
    tried = (each for each in reversed(call.world.webhooks.deliveries) if each.status is not None)
    return [each for each in tried if each.app is _app(call)]


def _delivery(delivery: Delivery) -> Json:
    code = delivery.status or 0
    if not code:
        status = "timed out"
    elif 200 <= code < 300:
        status = "OK"
    else:
        status = f"Invalid HTTP Response: {code}"
    return {
        **{
            name: getattr(delivery, name)
            for name in ("id", "guid", "redelivery", "duration", "event", "action")
        },
        "installation_id": delivery.installation_id,
        "repository_id": delivery.repository_id,
        "delivered_at": iso(delivery.delivered_at),
        "status": status,
        "status_code": code,
    }


@route("GET", "/app/hook/deliveries", "jwt")
def list_deliveries(call: Call) -> Reply:
    cursor, size = call.number("cursor", 2**63), min(call.number("per_page", 30), 100)
    codes = {"success": range(200, 400), "failure": range(400, 600)}.get(
        call.query.get("status", ""), range(600)
    )
    older = [each for each in _deliveries(call) if each.id < cursor and each.status in codes]
    headers = {"link": call.link("next", cursor=str(older[size - 1].id))} if len(older) > size else {}
    return Reply([_delivery(each) for each in older[:size]], headers=headers)


@route("POST", "/app/hook/deliveries/{delivery_id:int}/attempts", "jwt")
def redeliver(call: Call) -> Reply:
    wanted = int(call.params["delivery_id"])
    call.world.webhooks.redeliver(
        found(next((each for each in _deliveries(call) if each.id == wanted), None))
    )
    return Reply({}, 202)
