"""Parses manifests and imports. These functions run in the isolated process."""

import re

import msgspec

from pullgate.analysis import paths
from pullgate.analysis.guards.dependencies.ecosystem import Import, Manifest
from pullgate.analysis.guards.dependencies.ecosystems import ecosystem_of_language, ecosystem_of_manifest
from pullgate.analysis.languages.registry import all_languages, language_of
from pullgate.analysis.syntax.source import Source, UnparsedError

_DECLARES_ITS_OWN_PACKAGES = re.compile(rb"^# /// script\b|^require ['\"]bundler/inline", re.MULTILINE)


def read_manifest(path: str, content: bytes) -> Manifest:
    """Return a manifest's name and dependencies."""
    ecosystem = ecosystem_of_manifest(path)
    assert ecosystem
    text = content.decode("utf-8-sig", "replace").replace("\r\n", "\n")
    try:
        manifest = ecosystem.read_manifest(paths.file_name(path), text)
        return msgspec.convert(msgspec.to_builtins(manifest), Manifest)
    except (ValueError, TypeError, AttributeError, msgspec.ValidationError):
        # The last three mean that a value is of another kind than the format prescribes.
        raise UnparsedError("it is not a valid manifest") from None


def read_imports(path: str, content: bytes) -> list[Import]:
    """Return the imports that a package must provide, from the top of the file down."""
    language = language_of(path, content)
    ecosystem = ecosystem_of_language(language)
    if language is None or ecosystem is None or _DECLARES_ITS_OWN_PACKAGES.search(content):
        return []
    source = Source(path, language, content)
    if extract := all_languages()[language].extract:
        script = extract(content)
        source = Source(path, script.language, script.text)
    return sorted(ecosystem.find_imports(source.root), key=lambda each: each.line)
