import configparser
import re
import shlex
import subprocess
import sys

import pytest

from app.cli.shortcut import launcher

AWKWARD = "/home/zoë/100% $HOME `a` 'b' \"c\" \\d;"


def desktop_command(content):
    """Read as the Desktop Entry Specification says."""
    entry = configparser.ConfigParser(interpolation=None)
    entry.read_string(content)
    line = entry["Desktop Entry"]["Exec"].replace("\\\\", "\\")
    words = re.findall(r'"((?:\\.|[^"\\`$])*)"', line)
    return [re.sub(r"\\(.)", r"\1", word).replace("%%", "%") for word in words]


def test_a_path_stays_one_argument_on_every_system():
    command = ["/my python", AWKWARD]
    assert desktop_command(launcher(command, "linux")[1]) == command
    assert shlex.split(launcher(command, "darwin")[1], comments=True) == ["exec", *command]
    _, batch = launcher([r"C:\R&D\python.exe", "D:\\100%\\"], "win32")
    assert r'"C:\R&D\python.exe" "D:\100%%\\" ' in batch


def test_the_launcher_opens_the_library_that_it_was_made_for(cmdr, tmp_path, monkeypatch):
    library, desktop = tmp_path / "my shelf", tmp_path / "desktop"
    (desktop / "app").mkdir(parents=True)
    (desktop / "app" / "__init__.py").touch()
    library.mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "platform", "linux")
        assert cmdr("shortcut", "--library", library, "--to", desktop).status == 0
    monkeypatch.delenv("CMDR_LIBRARY")
    # The refusal shows whose settings were read, and spares the test a server.
    (library / "settings.toml").write_text("port = 70000")
    command = desktop_command((desktop / "cmdr.desktop").read_text(encoding="utf-8"))
    assert b"not 70000" in subprocess.run(command, cwd=desktop, capture_output=True).stderr
