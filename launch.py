"""Set cmdr up in `.venv` when that is needed, then run it: `python launch.py [ARGS]`.

`python launch.py test` runs the test suite. This file uses the standard library alone.
"""

import hashlib
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
WINDOWS = sys.platform == "win32"
PYTHON = VENV / ("Scripts/python.exe" if WINDOWS else "bin/python")
# Written last, so that an install that was cut off runs again.
STAMP = VENV / "installed.txt"
# PyTorch's CUDA builds, newest first, by the CUDA version that the driver must support.
CUDA_BUILDS = (((13, 0), "cu130"), ((12, 6), "cu126"))


def say(message: str) -> None:
    print(f"cmdr: {message}", file=sys.stderr, flush=True)


def attempt(message: str, *command: object) -> bool:
    """Run one set-up step, keeping standard output free for the program's own results."""
    say(f"{message} ...")
    return not subprocess.run(list(map(str, command)), stdout=sys.stderr, cwd=ROOT).returncode


def step(message: str, *command: object) -> None:
    if not attempt(message, *command):
        sys.exit(f"cmdr: {message} failed; mend the cause shown above and run this again.")


def driver_cuda() -> "tuple[int, int] | None":
    """The newest CUDA version that the NVIDIA driver supports, if there is a driver."""
    if not shutil.which("nvidia-smi"):
        return None
    report = subprocess.run(["nvidia-smi"], capture_output=True, text=True).stdout
    found = re.search(r"CUDA Version: (\d+)\.(\d+)", report)
    return (int(found[1]), int(found[2])) if found else None


def torch_build(cuda: "tuple[int, int] | None", platform: str) -> "str | None":
    """The build of PyTorch to ask for, or None where the default one fits.

    The default has no CUDA on Windows. On Linux it has the newest, which is several GB that only
    a recent driver can use.
    """
    fitting = next((name for needed, name in CUDA_BUILDS if cuda and cuda >= needed), "cpu")
    default = CUDA_BUILDS[0][1] if platform == "linux" else "cpu"
    return None if fitting == default else fitting


def has_own_source() -> bool:
    """Whether pip has been told where to get packages, as behind a company's mirror."""
    listed = subprocess.run([PYTHON, "-m", "pip", "config", "list"], capture_output=True).stdout
    return b"index-url" in listed or b"find-links" in listed


def install(testing: bool) -> None:
    """Bring `.venv` up to date with pyproject.toml."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    installed = STAMP.read_text().split() if STAMP.exists() and PYTHON.exists() else []
    if wanted in installed and (not testing or "test" in installed):
        return
    STAMP.unlink(missing_ok=True)
    if not installed:
        step("Making an environment in .venv", sys.executable, "-m", "venv", VENV)
    pip = (PYTHON, "-m", "pip", "install", "--disable-pip-version-check")
    build = torch_build(driver_cuda(), sys.platform)
    # A GPU is worth going past a mirror for; a smaller download is not.
    if build and (build != "cpu" or not has_own_source()):
        step("Installing uv, which finds PyTorch's builds", *pip, "uv")
        uv = (PYTHON, "-m", "uv", "pip", "install", "--python", PYTHON, "--torch-backend", build)
        if not attempt(
            f"Installing PyTorch for this machine ({build})", *uv, "torch", "torchvision"
        ):
            say("That build is not to be had, so the default one is installed.")
    project = ".[test]" if testing else "."
    step(
        "Installing cmdr and what it needs (this takes some minutes the first time)",
        *pip,
        "-e",
        project,
    )
    STAMP.write_text(f"{wanted} test" if testing else wanted)


def main(arguments: "list[str]") -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit(f"cmdr needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    testing = arguments[:1] == ["test"]
    install(testing)
    if testing:
        os.chdir(ROOT)
        command = [str(PYTHON), "-m", "pytest", *arguments[1:]]
    else:
        command = [str(PYTHON.with_stem("cmdr")), *arguments]
    if not WINDOWS:
        os.execv(command[0], command)
    # Windows cannot replace a process. Ctrl+C reaches the child too, which decides when to stop.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.run(command).returncode)


if __name__ == "__main__":
    main(sys.argv[1:])
