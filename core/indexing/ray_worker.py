"""The actor that works on orders. It needs the model, but no access to the library."""

import os
import pickle
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from tempfile import mkdtemp
from typing import Any, cast

import ray
from PIL.Image import Image
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from core.documents.readers import Readers
from core.encoders.document import encode_part
from core.encoders.encoder import PageSource
from core.encoders.hardware import cpu_threads
from core.encoders.loading import load_encoder
from core.errors import CmdrError
from core.indexing.failures import cause_of
from core.indexing.rounds import OcrOrder, Order, Outcome


@dataclass(frozen=True)
class Home:
    """Where orders come from.

    Attributes:
        node: the one that has their PDFs.
        version: of its cmdr.
        scratch: the folder for the workers' copies, within each node's temporary folder for Ray.
    """

    node: str
    version: str
    scratch: str


def on_node(node: str) -> NodeAffinitySchedulingStrategy:
    return NodeAffinitySchedulingStrategy(node, soft=False)


@ray.remote(num_cpus=0)
def _read(path: Path) -> bytes:
    return path.read_bytes()


class OrderWorker:
    def __init__(self, home: Home, device: str) -> None:
        if device == "CPU":
            os.environ["CMDR_THREADS"] = "1"  # The node's other cores have workers of their own.
        self._home = home
        self._readers = Readers(cores=cpu_threads())
        folder = Path(ray.get_runtime_context().get_temp_dir(), home.scratch)
        folder.mkdir(mode=0o700, exist_ok=True)
        self._copy = Path(mkdtemp(dir=folder), "document.pdf")
        self._held: Path | None = None

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        outcome: Outcome
        try:
            outcome = self._work(pickle.loads(row["order"]))
        except Exception as error:  # noqa: BLE001 - it fails one job, not the whole round.
            outcome = CmdrError(cause_of(error))
        return {"outcome": pickle.dumps(outcome)}

    def _work(self, order: Order) -> list[Any]:
        if version("cmdr") != self._home.version:
            raise CmdrError(
                f"A Ray worker has cmdr {version('cmdr')}, not {self._home.version}: install the "
                "same on every node."
            )
        if order.pdf and order.pdf != self._held:
            self._fetch(order.pdf)
        if isinstance(order, OcrOrder):
            return list(self._readers.recognise(self._copy, order.numbers))
        images = cast(PageSource, _Images(self._readers, self._copy))
        return list(encode_part(load_encoder(order.recipe), order.recipe, images, order.part))

    def _fetch(self, pdf: Path) -> None:
        """Only one is kept, since a document's orders come one after another."""
        self._held = None
        reading = _read.options(scheduling_strategy=on_node(self._home.node)).remote(pdf)
        self._copy.write_bytes(ray.get(reading))
        self._held = pdf


@dataclass(frozen=True)
class _Images:
    """As much of a `PageSource` as is needed once the windows are cut."""

    readers: Readers
    pdf: Path

    def images(self, numbers: Sequence[int], max_pixels: int) -> Iterator[Image]:
        return self.readers.images(self.pdf, numbers, max_pixels)
