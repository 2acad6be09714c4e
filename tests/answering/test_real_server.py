"""The endpoint path against `transformers serve`, with a model too small to be held to facts."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from huggingface_hub import snapshot_download
from huggingface_hub.errors import HfHubHTTPError

from core.answering.endpoint import Endpoint
from core.retrieval.results import SearchOptions
from core.sample import EXAMPLES

MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
# As shipped, it cuts a page into 13 tiles and may write a thousand tokens: minutes on a CPU.
SHORTER = {
    "preprocessor_config.json": {"do_image_splitting": False},
    "generation_config.json": {"max_new_tokens": 24, "do_sample": False},
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The URL of the server, and the name of its model."""
    try:
        cached = Path(snapshot_download(MODEL, ignore_patterns="onnx/*"))
    except (HfHubHTTPError, OSError):
        pytest.skip(f"{MODEL} cannot be reached")
    folder = shutil.copytree(
        cached, tmp_path_factory.mktemp("served") / "model", ignore=shutil.ignore_patterns("onnx")
    )
    for name, changes in SHORTER.items():
        (folder / name).write_text(json.dumps(json.loads((cached / name).read_bytes()) | changes))
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    command = [sys.executable, "-m", "transformers.cli.transformers", "serve", str(folder)]
    options = [
        "--host",
        address[0],
        "--port",
        str(address[1]),
        "--device",
        "cpu",
        "--dtype",
        "float32",
    ]
    with subprocess.Popen(command + options, env=os.environ | {"HF_HUB_OFFLINE": "1"}) as server:
        try:
            while not listening(address):
                assert server.poll() is None, "the server did not start"
                time.sleep(0.2)
            yield f"http://{address[0]}:{address[1]}/v1", str(folder)
        finally:
            server.terminate()
    shutil.rmtree(folder)


def listening(address):
    with suppress(OSError), socket.create_connection(address):
        return True
    return False


@pytest.mark.parametrize(("vision", "budget"), [(False, 1000), (True, 2600)])
def test_a_real_model_streams_an_answer(sample_library, served, vision, budget):
    endpoint = Endpoint(*served, vision=vision, budget=budget)
    *growing, last = sample_library.ask(EXAMPLES[1].question, SearchOptions(k=1), endpoint)
    assert last.model == endpoint.model, last.notice
    assert len({answer.text for answer in growing}) > 1
    assert all(last.text.startswith(answer.text) for answer in growing)
