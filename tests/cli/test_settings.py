import pytest

from core.errors import CmdrError
from core.settings import SETTINGS_FILE, Settings


@pytest.fixture
def write(tmp_path):
    (tmp_path / "library").mkdir()
    return lambda text, encoding="utf-8": (tmp_path / "library" / SETTINGS_FILE).write_text(
        text, encoding
    )


def test_a_flag_wins_over_the_environment_and_that_over_the_file(write, monkeypatch):
    write('port = 1\r\nhost = "a"\r\npassword = "é"\r\nendpoint_vision = true', "utf-8-sig")
    monkeypatch.setenv("CMDR_PORT", "2")
    monkeypatch.setenv("CMDR_HOST", "b")
    settings = Settings.load(port=0, host=None)
    assert (settings.port, settings.host, settings.password) == (0, "b", "é")
    assert settings.endpoint_vision is True


def test_a_key_is_not_carried_over_to_another_endpoint(write):
    write('endpoint = "http://localhost:1/v1"\nendpoint_key = "secret"')
    assert Settings.load(endpoint="http://localhost:1/v1").endpoint_key == "secret"
    assert Settings.load(endpoint="http://localhost:2/v1").endpoint_key is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('pasword = "secret"', 'no setting "pasword"'),
        ("password = secret", "line 1"),
        ('port = "high"', "whole number"),
        ("port = 70000", "65535"),
    ],
)
def test_a_mistake_in_the_file_is_named(write, text, cause):
    write(text)
    with pytest.raises(CmdrError, match=cause) as refusal:
        Settings.load()
    assert "secret" not in str(refusal.value)


def test_the_library_flag_may_come_before_or_after_the_command(cmdr, tmp_path):
    assert cmdr("--library", tmp_path / "before", "list").status == 0
    assert cmdr("list", "--library", tmp_path / "after").status == 0
    assert {path.name for path in tmp_path.iterdir()} == {"before", "after"}
