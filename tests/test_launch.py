import sys

import pytest

import launch


@pytest.fixture
def steps(tmp_path, monkeypatch):
    """Runs `launch.install` in a scratch project, noting its commands in place of running them."""
    python, commands = tmp_path / ".venv" / "python", []

    def step(message, *command):
        commands.append(" ".join(map(str, command)))
        python.parent.mkdir(exist_ok=True)
        python.touch()

    (tmp_path / "pyproject.toml").write_text("one")
    stamp = python.with_name("installed.txt")
    changes = {"ROOT": tmp_path, "PYTHON": python, "STAMP": stamp, "step": step}
    for name, value in {
        **changes,
        "has_own_source": lambda: True,
        "driver_cuda": lambda: None,
    }.items():
        monkeypatch.setattr(launch, name, value)

    def install(testing=False):
        commands.clear()
        launch.install(testing)
        return list(commands)

    return install


def test_it_installs_once_and_again_when_the_project_changes(steps, tmp_path):
    environment, project = steps()
    assert "-m venv" in environment and project.endswith("-e .")
    assert steps() == []
    (tmp_path / "pyproject.toml").write_text("two")
    assert steps() == [project]


def test_the_test_tools_are_added_when_first_needed(steps):
    steps()
    assert steps(testing=True)[0].endswith(".[test]")
    assert steps(testing=True) == steps() == []


def test_an_install_that_was_cut_off_runs_again(steps, tmp_path):
    steps()
    (tmp_path / "pyproject.toml").write_text("two")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(launch, "step", lambda *_: sys.exit(1))
        steps()
    (tmp_path / "pyproject.toml").write_text("one")
    assert steps()[-1].endswith("-e .")


@pytest.mark.parametrize(
    ("cuda", "platform", "build"),
    [
        (None, "win32", None),
        (None, "darwin", None),
        (None, "linux", "cpu"),
        ((13, 1), "linux", None),
        ((13, 1), "win32", "cu130"),
        ((12, 8), "linux", "cu126"),
        ((11, 8), "win32", None),
    ],
)
def test_torch_build(cuda, platform, build):
    assert launch.torch_build(cuda, platform) == build


def test_the_default_torch_serves_when_the_fitting_one_cannot_be_had(steps, monkeypatch, capsys):
    monkeypatch.setattr(launch, "torch_build", lambda *_: "cu126")
    monkeypatch.setattr(launch, "attempt", lambda *_: False)
    assert steps()[-1].endswith("-e .")
    assert "default one" in capsys.readouterr().err


def test_a_failed_step_says_so_and_keeps_standard_output_clean(capfd):
    with pytest.raises(SystemExit, match="Installing failed"):
        launch.step("Installing", sys.executable, "-c", "print('why'); raise SystemExit(1)")
    out, err = capfd.readouterr()
    assert out == "" and "why" in err
