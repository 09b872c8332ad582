"""Reads the App's manifest, which lists the permissions and events that it asks GitHub for."""

from collections.abc import Mapping
from importlib.resources import files
from typing import Any

import yaml

_LEVELS = {"read": 1, "write": 2, "admin": 3}


def load_manifest() -> dict[str, Any]:
    """Return the content of `app-manifest.yml`."""
    manifest: dict[str, Any] = yaml.safe_load(files(__package__).joinpath("app-manifest.yml").read_bytes())
    return manifest


def missing_permissions(granted: Mapping[str, str]) -> list[str]:
    """List the permissions that the manifest asks for and that are not granted, each as `name: level`."""
    wanted = load_manifest()["default_permissions"]
    return [
        f"{name}: {level}"
        for name, level in wanted.items()
        if _LEVELS.get(granted.get(name, ""), 0) < _LEVELS[level]
    ]
