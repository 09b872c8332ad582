"""Reads settings from the environment, then from the data directory, where setup saves them."""

import difflib
import ipaddress
import json
import os
import re
import typing
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from pullgate.durable import replace_synced
from pullgate.errors import PullgateError
from pullgate.settings import Settings

PREFIX = "PULLGATE_"
SAVED_FORMAT = 1
_MAX_SECONDS = 100 * 365 * 86400
_FIELDS = {field.name: field for field in msgspec.structs.fields(Settings)}
_LIST_SETTINGS = {"allowed_owners", "operators", "allowed_actions", "model_repos"}
_URL_SETTINGS = ("github_api_url", "public_url", "model_url", "url")
_ROUTE_MATCH = re.compile(
    r"""
      @ [\w-]+                 # the login of a key's owner
    | [\w*?-]+ / [\w.*?-]+     # a glob over owner/name
    | \*                       # every repository
    """,
    re.VERBOSE,
)
_URL_START = re.compile(
    r"""
    https?://
    (?: \[ [\da-f:]+ \] | [\w.-]+ )     # an IPv6 address, or a host
    (?: : \d+ )?
    (?: / | $ )
    """,
    re.VERBOSE,
)
_BOOLEAN_WORDS = {"yes": "true", "on": "true", "no": "false", "off": "false"}


class SettingsError(PullgateError):
    """A setting's value, or the file of saved settings, can't be used."""

    code = "bad_settings"


class NewerSettings(SettingsError):
    """A newer release has saved the settings, in a format that this one doesn't know."""


class Setting(msgspec.Struct, frozen=True):
    """Describes one setting as an operator may see it."""

    name: str
    value: str
    origin: str
    description: str


class _FileHeader(msgspec.Struct):
    """Reads only the format's number, which every version of `settings.json` has."""

    format: int


class _SavedFile(_FileHeader):
    """Holds `settings.json` in the present format."""

    settings: Mapping[str, str | int | float | bool | None]


class SettingsSource:
    """Hands out the present settings, so that what setup saves takes effect without a restart."""

    def __init__(self, environ: Mapping[str, str] = os.environ) -> None:
        self.environ = environ
        self._from_environment = _read_environment(environ)
        data_dir = Settings(data_dir=self._from_environment.get("data_dir", "")).data_path
        self.path = data_dir / "settings.json"
        self._file_version: tuple[int, int] | None = None
        self._settings: Settings | None = None
        self.superseded: NewerSettings | None = None
        """Set once a newer release has saved the file. Work in hand may finish, and then the process ends."""

    def current(self) -> Settings:
        """Return the settings, and read the saved ones again if their file has changed."""
        try:
            status = self.path.stat()
            file_version = (status.st_ino, status.st_ctime_ns)
        except FileNotFoundError:
            file_version = None
        if self._settings is not None and file_version == self._file_version:
            return self._settings

        try:
            self._settings = _parse_settings(self._with_environment(self._read_saved()))
        except SettingsError as error:
            if self._settings is None:
                raise
            self.superseded = error if isinstance(error, NewerSettings) else None
            # Imported here to keep the start of short commands quick.
            import logging

            # A slip in an edit, or an editor caught halfway, must not take a running service down.
            logging.getLogger(__name__).error("The earlier settings stay in effect. %s", error)
        self._file_version = file_version
        return self._settings

    def save(self, **values: str) -> None:
        """Save these settings atomically, for this user's eyes only. An empty value removes one."""
        saved = {name: value for name, value in (self._read_saved() | values).items() if value}
        _parse_settings(self._with_environment(saved))  # Raises before anything invalid is saved.
        make_data_dir(self.path.parent)
        content = msgspec.json.format(msgspec.json.encode(_SavedFile(SAVED_FORMAT, saved)))
        temporary = self.path.with_suffix(f".{os.urandom(6).hex()}")
        replace_synced(self.path, temporary, content, 0o600)

    def explain(self) -> list[Setting]:
        """List every setting with its value and its origin. Secrets are hidden."""
        settings = self.current()
        given = self._with_environment(self._read_saved())
        rows = []
        for name, field in _FIELDS.items():
            about = typing.get_args(field.type)[1]
            value = self.path.parent if name == "data_dir" else getattr(settings, name)
            shown = "********" if value and about.extra["secret"] else _as_typed(value)
            if name in self._from_environment:
                origin = "environment"
            elif name in given:
                origin = "saved"
            else:
                origin = "default"
            rows.append(Setting(variable(name), shown, origin, about.description))
        return rows

    def misspelt(self) -> dict[str, str]:
        """Map each variable that is nearly a setting's name to the one that was probably meant."""
        known = [variable(name) for name in _FIELDS]
        meant = {}
        for name in self.environ:
            if name.startswith(PREFIX) and name not in known:
                close = difflib.get_close_matches(name, known, n=1, cutoff=0.9)
                if close:
                    meant[name] = close[0]
        return meant

    def _with_environment(self, saved: dict[str, str]) -> dict[str, str]:
        """Lay the environment's settings over the saved ones."""
        # A key is used before a key's file, so a saved key would otherwise beat the environment's file.
        if "private_key_file" in self._from_environment:
            saved = {name: value for name, value in saved.items() if name != "private_key"}
        return saved | self._from_environment

    def _read_saved(self) -> dict[str, str]:
        try:
            content = json.loads(self.path.read_bytes())
            if msgspec.convert(content, _FileHeader).format > SAVED_FORMAT:
                raise NewerSettings(f"{self.path} was saved by a newer Pullgate.", "Upgrade this one.")
            saved = msgspec.convert(content, _SavedFile).settings
        except FileNotFoundError:
            return {}
        except OSError as error:
            raise SettingsError(f"{self.path} can't be read: {error.strerror}.") from None
        except (ValueError, RecursionError) as error:
            raise SettingsError(f"{self.path} is damaged: {error}.", "Mend it, or restore it.") from None
        return {name: str(value).strip() for name, value in saved.items() if value is not None}


def load_settings() -> Settings:
    """Read the settings once, for a command that ends soon."""
    return SettingsSource().current()


def variable(name: str) -> str:
    """Return the name of the environment variable that holds a setting."""
    return PREFIX + name.upper()


def _as_typed(value: object) -> str:
    """Write a value as an operator would type it."""
    if isinstance(value, tuple):
        return ",".join(value)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    return "" if value is None else str(value)


def make_data_dir(path: Path) -> None:
    """Create the data directory if it is missing, and make it private to this user."""
    path.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.chmod(0o700)


def is_loopback(host: str) -> bool:
    """Tell whether a host name or an address means this machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _read_environment(environ: Mapping[str, str]) -> dict[str, str]:
    values = {name: environ[variable(name)].strip() for name in _FIELDS if variable(name) in environ}
    # Compose and Actions pass unset values as empty ones; but an empty allow-list must not allow all.
    values = {name: value for name, value in values.items() if value or name == "allowed_actions"}
    if environ.get("GITHUB_ACTIONS") and environ.get("GITHUB_API_URL"):
        values.setdefault("github_api_url", environ["GITHUB_API_URL"])
    return values


def _parse_settings(given: Mapping[str, str]) -> Settings:
    """Convert and check the settings that were given as text."""
    values = {name: _parse_value(name, text) for name, text in given.items()}
    settings = Settings(**values)
    api = urlsplit(settings.github_api_url)
    if api.scheme == "http" and not is_loopback(api.hostname or ""):
        raise SettingsError(f"{variable('github_api_url')} would send tokens in the clear.", "Use https://.")
    if (settings.poll_interval or 0) < 0:
        raise SettingsError(f"{variable('poll_interval')} can't be negative.", "0 turns sweeps off.")
    for position, route in enumerate(settings.notice_routes, 1):
        if not _ROUTE_MATCH.fullmatch(route.match) or not _is_url(route.url):
            # The item may hold a webhook's address, which is a secret.
            problem = f"Item {position} of {variable('notify_routes')} is not a route."
            raise SettingsError(problem, "Write owner/name=URL, owner/*=URL or @login=URL.")
    return settings


def _is_url(text: str) -> bool:
    try:
        port = urlsplit(text).port
    except ValueError:
        return False
    return port != 0 and bool(_URL_START.match(text))


def _parse_value(name: str, text: str) -> typing.Any:
    """Convert one setting's text to its declared type."""
    if name not in _FIELDS:
        raise SettingsError(f"The saved setting {name!r} is unknown.", "Remove it from settings.json.")
    if name in _URL_SETTINGS:
        if not _is_url(text):
            raise SettingsError(f"{variable(name)} is not a URL.", "It starts with https:// or http://.")
        return text.rstrip("/")
    annotated_type = _FIELDS[name].type
    plain_type = typing.get_args(annotated_type)[0]
    words: str | list[str]
    if plain_type is str:
        words = text
    elif name in _LIST_SETTINGS:
        words = text.lower().replace(",", " ").split()
    else:
        words = _BOOLEAN_WORDS.get(text.lower(), text.lower())
    try:
        value = msgspec.convert(words, annotated_type, strict=False)
    except msgspec.ValidationError as error:
        choices = _choices(plain_type)
        hint = f"The choices are {', '.join(choices)}." if choices else ""
        raise SettingsError(f"{variable(name)} can't be {text!r}: {error}.", hint) from None
    # Every float is a number of seconds. Written this way, the test also refuses NaN.
    if isinstance(value, float) and not value <= _MAX_SECONDS:
        raise SettingsError(f"{variable(name)} can't be {text!r}.", "Give seconds, up to 100 years.")
    return value


def _choices(annotation: object) -> list[str]:
    """List the words that a type's `Literal` allows, also inside a union or a tuple."""
    arguments = typing.get_args(annotation)
    if typing.get_origin(annotation) is typing.Literal:
        return list(arguments)
    return [choice for argument in arguments for choice in _choices(argument)]
