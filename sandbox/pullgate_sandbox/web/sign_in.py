"""Serves OAuth sign-in to an App, with PKCE. The page asks who you are, and for no password."""

import base64
import hashlib
import json
from dataclasses import dataclass
from urllib.parse import urlencode

from starlette.responses import Response

from pullgate_sandbox.errors import Json, Refusal, found
from pullgate_sandbox.model.accounts import App
from pullgate_sandbox.model.world import SIGN_IN_SECONDS
from pullgate_sandbox.web.registration import redirect
from pullgate_sandbox.web.rendering import Visit, page, render

CODE_SECONDS = 600
REFRESH_SECONDS = 15_897_600


@dataclass(frozen=True, slots=True)
class Grant:
    app: App
    login: str
    redirect_uri: str = ""
    challenge: str = ""


def _app(visit: Visit) -> App:
    return found(next((app for app in visit.world.apps if app.client_id == visit["client_id"]), None))


def _callback(visit: Visit) -> str:
    allowed = _app(visit).callback_urls
    callback = visit["redirect_uri"] or next(iter(allowed), "")
    if callback not in allowed:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if visit["code_challenge"] and visit["code_challenge_method"] != "S256":
        raise Refusal(400, "The code_challenge_method must be S256.")
    return callback


@page("GET", "/login/oauth/authorize")
def choose_user(visit: Visit) -> Response:
    _callback(visit)
    people = [user.login for user in visit.world.users.values() if user.type == "User"]
    return render("authorize", app=_app(visit), people=people)


@page("POST", "/login/oauth/authorize")
def authorize(visit: Visit) -> Response:
    callback = _callback(visit)
    if not visit.form.get("login"):
        return redirect(callback, error="access_denied", state=visit["state"])
    grant = Grant(_app(visit), visit["login"], callback, visit["code_challenge"])
    return redirect(callback, code=visit.world.issue_code(grant, CODE_SECONDS), state=visit["state"])


def _exchange(visit: Visit) -> Json:
    app, world = _app(visit), visit.world
    if visit["client_secret"] != app.client_secret:
        return {"error": "incorrect_client_credentials"}
    refreshing = visit["grant_type"] == "refresh_token"
    grant = world.redeem_code(visit["refresh_token"].removeprefix("ghr_") if refreshing else visit["code"])
    if not isinstance(grant, Grant) or grant.app is not app or refreshing == bool(grant.redirect_uri):
        return {"error": "bad_refresh_token" if refreshing else "bad_verification_code"}
    if visit["redirect_uri"] not in ("", grant.redirect_uri):
        return {"error": "redirect_uri_mismatch"}
    proof = base64.urlsafe_b64encode(hashlib.sha256(visit["code_verifier"].encode()).digest())
    if grant.challenge not in ("", proof.decode().rstrip("=")):
        return {"error": "bad_verification_code"}
    return {
        "access_token": world.user_token(grant.login, app),
        "expires_in": SIGN_IN_SECONDS,
        "refresh_token": "ghr_" + world.issue_code(Grant(app, grant.login), REFRESH_SECONDS),
        "refresh_token_expires_in": REFRESH_SECONDS,
        "scope": "",
        "token_type": "bearer",
    }


@page("POST", "/login/oauth/access_token")
def issue_token(visit: Visit) -> Response:
    """Failures too are answered with 200."""
    result = _exchange(visit)
    if "error" in result:
        result["error_description"] = result["error"].replace("_", " ").capitalize()
    if "json" in visit.request.headers.get("accept", ""):
        return Response(json.dumps(result), media_type="application/json")
    return Response(urlencode(result), media_type="application/x-www-form-urlencoded")
