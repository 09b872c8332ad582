"""Runs all checks, and holds those of this machine and the App."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from email.utils import parsedate_to_datetime

import httpx

from pullgate.github.app_key import load_private_key
from pullgate.github.connector import Connector
from pullgate.github.errors import NotFound
from pullgate.github.names import Repo
from pullgate.settings_source import SettingsSource
from pullgate_cli.doctor.model import check_model
from pullgate_cli.doctor.repository import check_repository
from pullgate_cli.doctor.result import Result, collect
from pullgate_cli.doctor.store import check_store
from pullgate_service.manifest import load_manifest, missing_permissions

_MAX_SKEW = 120
_REDIS_FIX = "Check PULLGATE_REDIS_URL, and what its user is allowed to do."
_MODEL_FIX = "Check the PULLGATE_MODEL_ settings."
_GITHUB_FIX = (
    "Check PULLGATE_GITHUB_API_URL, the network (HTTPS_PROXY; SSL_CERT_FILE for a private CA), "
    "and that the token is valid, or that the private key belongs to this App id."
)
# An App that may write checks gets these without asking.
_IMPLIED_EVENTS = {"check_run", "check_suite"}


async def examine(source: SettingsSource, repo: Repo | None) -> list[Result]:
    """Run every check, including those of one repository if it is named."""
    results = [
        Result("settings", "failed", f"{name} is not a setting.", f"Rename it to {meant}.")
        for name, meant in source.misspelt().items()
    ]
    if not shutil.which("git"):
        results.append(Result("git", "failed", "git is not on PATH.", "Install git 2.31 or later."))
    async with Connector(source.current()) as connector:
        groups = [
            collect("redis", check_store(source), _REDIS_FIX),
            collect("credentials", _check_github(connector), _GITHUB_FIX),
            collect("model", check_model(connector.settings, connector.http), _MODEL_FIX),
        ]
        if repo:
            groups.append(collect("repository", check_repository(connector, repo), _GITHUB_FIX))
        return results + [result for group in await asyncio.gather(*groups) for result in group]


async def _check_github(connector: Connector) -> AsyncIterator[Result]:
    if not connector.uses_app:
        viewer = await connector.personal().graphql("query { viewer { login } }", {})
        yield Result("credentials", "ok", f"The token acts as {viewer['viewer']['login']}. No App is in use.")
        return
    yield Result("key", "ok", f"An RSA key of {load_private_key(connector.settings).key_size} bits.")
    # Without credentials, because a wrong clock is what makes them fail.
    yield await _check_clock(connector)
    app = await connector.app()
    yield Result("credentials", "ok", f"GitHub knows the key as {app['slug']}.")
    page = "the App's settings page, under Permissions & events"
    if missing := missing_permissions(app["permissions"]):
        yield Result("permissions", "failed", f"The App lacks {', '.join(missing)}.", f"Add them on {page}.")
    else:
        yield Result("permissions", "ok", "The App has all that it needs.")
    async for result in _check_webhook(connector, set(app["events"]), page):
        yield result
    async for result in _check_installations(connector, app["html_url"]):
        yield result


async def _check_clock(connector: Connector) -> Result:
    try:
        reply = await connector.http.get(f"{connector.settings.github_api_url}/rate_limit")
        skew = time.time() - parsedate_to_datetime(reply.headers["date"]).timestamp()
    except (httpx.HTTPError, KeyError, ValueError):
        return Result("clock", "warning", "GitHub didn't tell its time.", "Check that it can be reached.")
    found = f"It is {abs(skew):.0f} s {'ahead of' if skew > 0 else 'behind'} GitHub's."
    if abs(skew) > _MAX_SKEW:
        return Result("clock", "failed", found, "Turn on this machine's time synchronisation.")
    return Result("clock", "ok", found)


async def _check_webhook(connector: Connector, events: set[str], page: str) -> AsyncIterator[Result]:
    settings = connector.settings
    try:
        hook = await connector.as_app().get("/app/hook/config")
    except NotFound:
        hook = {}
    if not hook.get("url"):
        fix = "For prompt reviews, give the App a public webhook URL that ends in /webhook."
        yield Result("hook URL", "warning", "The App has none, so only sweeps find new work.", fix)
        return
    expected = f"{settings.public_url}/webhook" if settings.public_url else None
    if not hook["url"].endswith("/webhook") or expected not in (None, hook["url"]):
        fix = f"Set it to {expected or 'the public address plus /webhook'} on the App's settings page."
        yield Result("hook URL", "failed", f"GitHub delivers to {hook['url']}.", fix)
    else:
        yield Result("hook URL", "ok", hook["url"])
    if not settings.webhook_secret:
        yield Result("webhook secret", "failed", "None is set.", "Set PULLGATE_WEBHOOK_SECRET to the App's.")
    unheard = sorted(set(load_manifest()["default_events"]) - events - _IMPLIED_EVENTS)
    if unheard == ["push"]:
        found = "The App doesn't hear push, so only sweeps notice that a base branch has moved."
        yield Result("events", "warning", found, f"Subscribe on {page}.")
    elif unheard:
        yield Result(
            "events", "failed", f"The App doesn't hear {', '.join(unheard)}.", f"Subscribe on {page}."
        )
    else:
        yield Result("events", "ok", "The App hears all that it needs.")
    for latest in await connector.as_app().get("/app/hook/deliveries?per_page=1"):
        status = latest["status_code"]
        found = f"The last one ended in {status or 'no answer'}."
        if status == 401:
            yield Result("deliveries", "failed", found, "Give both sides the same webhook secret.")
        elif not 200 <= status < 300:
            yield Result("deliveries", "failed", found, "Make the hook URL reachable.")


async def _check_installations(connector: Connector, app_url: str) -> AsyncIterator[Result]:
    installations = [each async for each in connector.as_app().pages("/app/installations?per_page=100")]
    if not installations:
        yield Result(
            "installations", "failed", "The App is installed nowhere.", f"Open {app_url}/installations/new."
        )
    for installation in installations:
        account, page = (installation["account"] or {}).get("login", ""), installation["html_url"]
        if not await connector.serves(account):
            yield Result("installation", "warning", f"{account} is ignored.", "See PULLGATE_ALLOWED_OWNERS.")
        elif installation["suspended_at"]:
            yield Result("installation", "failed", f"{account} has suspended it.", f"Unsuspend it at {page}.")
        elif missing := missing_permissions(installation["permissions"]):
            found = f"{account} hasn't granted {', '.join(missing)}."
            yield Result("installation", "failed", found, f"Accept the App's permissions at {page}.")
        else:
            yield Result("installation", "ok", account)
