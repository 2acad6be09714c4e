"""Each peer runs in an environment of its own, made on first use."""

import json
import subprocess
import sys
import venv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

# By the name of the script in `peers/` that drives it.
REQUIREMENTS = {
    "run_maxsim_cpu": "maxsim-cpu==0.1.0",
    "run_numkong": "numkong==7.8.7 numpy",
    "run_fast_plaid": "fast-plaid==1.7.0.2110",
    "run_colpali": "colpali-engine==0.3.18 torch==2.11.0",
    "run_rapidocr": "rapidocr==3.10.0 onnxruntime==1.32.0",
    "run_lancedb": "lancedb==0.42.1",
    "run_sentence_transformers": "sentence-transformers==6.3.0 torch==2.14.1",
}
SCRIPTS = Path(__file__).with_name("peers")


def python_of(peer: str, work: Path) -> Path:
    """The peer's interpreter, once its requirements are installed."""
    folder = work / "environments" / peer
    python = folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")
    stamp, requirements = folder / "requirements.txt", REQUIREMENTS[peer]
    if not stamp.exists() or stamp.read_text(encoding="utf-8") != requirements:
        print(f"Installing {requirements}", file=sys.stderr)
        venv.create(folder, clear=True, with_pip=True, symlinks=sys.platform != "win32")
        install = [str(python), "-m", "pip", "install", "--quiet", "--no-compile"]
        subprocess.run([*install, *requirements.split()], check=True)
        stamp.write_text(requirements, encoding="utf-8")
    return python


def run_peer(
    peer: str, work: Path, *arguments: object, env: Mapping[str, str] | None = None
) -> Any:
    """Run the peer's script, whose last line of output is JSON."""
    command = [str(python_of(peer, work)), str(SCRIPTS / f"{peer}.py"), *map(str, arguments)]
    done = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=env)
    return json.loads(done.stdout.splitlines()[-1])
