"""A temperature that is no number is refused when the settings are read, not in the middle of a review."""

import pytest

from pullgate.settings_source import SettingsError, SettingsSource


def temperature(tmp_path, text):
    environ = {"PULLGATE_DATA_DIR": str(tmp_path), "PULLGATE_MODEL_TEMPERATURE": text}
    return SettingsSource(environ).current().model_temperature


@pytest.mark.parametrize("text", ["off", "0", "1", "0.75", ".5"])
def test_a_number_or_off_is_taken(tmp_path, text):
    assert temperature(tmp_path, text) == text


@pytest.mark.parametrize("text", ["hot", "0,7", "-1", "nan"])
def test_anything_else_names_the_variable(tmp_path, text):
    with pytest.raises(SettingsError, match="PULLGATE_MODEL_TEMPERATURE can't be"):
        temperature(tmp_path, text)
