"""Finds the caller from an Authorization header."""

import base64
import contextlib

import jwt

from pullgate_sandbox.errors import Json, Refusal
from pullgate_sandbox.model.accounts import App
from pullgate_sandbox.model.tokens import Token
from pullgate_sandbox.model.world import World

LONGEST_JWT_SECONDS = 600
SIGNATURES = jwt.PyJWT({"verify_exp": False, "verify_iat": False, "verify_iss": False})


def identify(world: World, authorization: str) -> Token:
    if not authorization:
        return Token("anonymous")
    scheme, _, secret = authorization.partition(" ")
    if scheme.lower() == "bearer" and secret.startswith("eyJ"):
        return Token("jwt", app=_app_of(world, secret))
    if scheme.lower() in ("bearer", "token") and secret in world.tokens:
        return world.tokens[secret]
    raise Refusal(401, "Bad credentials")


def identify_for_git(world: World, authorization: str) -> Token:
    """Git's endpoints take a token only as Basic credentials: the password, or a user name without one."""
    if not authorization:
        return Token("anonymous")
    scheme, _, encoded = authorization.partition(" ")
    with contextlib.suppress(ValueError):
        user, _, password = base64.b64decode(encoded).decode().partition(":")
        if scheme.lower() == "basic" and (password or user) in world.tokens:
            return world.tokens[password or user]
    raise Refusal(401, "Bad credentials")


def check_standing(world: World, token: Token) -> None:
    if token.expires_at is not None and token.expires_at <= world.clock.now():
        raise Refusal(401, "Bad credentials")
    if token.installation and token.installation.removed:
        raise Refusal(401, "Bad credentials")
    if token.installation and token.installation.suspended_at:
        raise Refusal(world.switches.suspended_token_status, "This installation has been suspended")


def check_kind(token: Token, wanted: str) -> None:
    if wanted == "jwt" and token.kind != "jwt":
        raise Refusal(401, "A JSON web token could not be decoded")
    if wanted != "jwt" and token.kind == "jwt":
        raise Refusal(401, "Bad credentials")
    if wanted == "person" and not token.is_person:
        raise token.refusal()
    if wanted == "installation" and token.kind not in ("installation", "actions"):
        raise Refusal(403, "You must authenticate with an installation access token")


def _claims(world: World, secret: str) -> Json:
    for key in (key for app in world.apps for key in app.keys):
        with contextlib.suppress(jwt.InvalidTokenError):
            return SIGNATURES.decode(secret, key.public_key(), ["RS256"])
    raise Refusal(401, "A JSON web token could not be decoded")


def _app_of(world: World, secret: str) -> App:
    claims = _claims(world, secret)
    now, issued, expiry, issuer = world.clock.now(), claims.get("iat"), claims.get("exp"), claims.get("iss")
    if not isinstance(issued, int) or issued > now:
        raise Refusal(
            401,
            "'Issued at' claim ('iat') must be an Integer representing the time that the "
            "assertion was issued",
        )
    if not isinstance(expiry, int) or expiry <= now:
        raise Refusal(
            401,
            "'Expiration time' claim ('exp') must be a numeric value representing the future time at which "
            "the assertion expires",
        )
    if expiry >= now + LONGEST_JWT_SECONDS:
        raise Refusal(401, "'Expiration time' claim ('exp') is too far in the future")
    if world.switches.numeric_string_as_issuer and isinstance(issuer, str) and issuer.isdecimal():
        issuer = int(issuer)
    for app in world.apps:
        if issuer == app.id or (world.switches.client_id_as_issuer and issuer == app.client_id):
            return app
    if isinstance(issuer, int):
        raise Refusal(404, "Integration not found")
    raise Refusal(401, "'Issuer' claim ('iss') must be an Integer")
