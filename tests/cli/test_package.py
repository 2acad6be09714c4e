import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_holds_every_file_that_the_program_reads(tmp_path):
    """The screen, the sample and the adapter are not Python, and an ignore rule can drop them."""
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        packed = set(wheel.namelist())
    files = {
        path.relative_to(ROOT).as_posix()
        for package in ("app", "core", "storage")
        for path in (ROOT / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    assert {"app/ui/static/room.js", "core/documents/sample_manual.md"} <= files
    assert files - packed == set()
