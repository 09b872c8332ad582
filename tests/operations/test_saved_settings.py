"""settings.json after a person has edited it."""

import json

import pytest

from pullgate.settings_source import SettingsError, SettingsSource


def load(folder, encoding="utf-8", **settings):
    text = json.dumps({"format": 1, "settings": settings}, indent=2, ensure_ascii=False)
    (folder / "settings.json").write_text(text, encoding, newline="\r\n")
    return SettingsSource({"PULLGATE_DATA_DIR": str(folder)}).current()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_numbers_switches_and_an_editors_encoding_are_understood(tmp_path, encoding):
    found = load(tmp_path, encoding, app_id=12, observe_only=True, model_name=" café ", concurrency=None)
    assert (found.app_id, found.observe_only, found.model_name, found.concurrency) == ("12", True, "café", 16)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("github_api_url", "http://[::1e9991]:1"),
        ("public_url", "https://host:99999"),
        ("approval_ttl", "inf"),
        ("approval_ttl", "1e300"),
        ("poll_interval", "nan"),
    ],
)
def test_a_value_that_would_fail_later_is_refused_by_name(tmp_path, name, value):
    with pytest.raises(SettingsError, match=f"PULLGATE_{name.upper()}"):
        load(tmp_path, **{name: value})


def test_a_file_that_turns_unreadable_leaves_the_earlier_settings_in_effect(tmp_path, caplog):
    source = SettingsSource({"PULLGATE_DATA_DIR": str(tmp_path)})
    source.save(app_id="12")
    assert (source.current().app_id, source.path.stat().st_mode & 0o777) == ("12", 0o600)
    source.path.unlink()
    source.path.mkdir()
    assert source.current().app_id == "12"
    assert "settings.json can't be read" in caplog.text


def test_a_long_time_is_shown_as_it_was_typed(tmp_path):
    source = SettingsSource({"PULLGATE_DATA_DIR": str(tmp_path), "PULLGATE_APPROVAL_TTL": "31557601"})
    assert {row.name: row.value for row in source.explain()}["PULLGATE_APPROVAL_TTL"] == "31557601"
