"""Orders worked on by Ray Data: an actor for each GPU of the cluster, or else for each CPU."""

import logging
import os
import pickle
import shutil
import socket
from collections.abc import Generator, Sequence
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit
from uuid import uuid4

import ray
from ray.data import ActorPoolStrategy, DataContext

from core.errors import CmdrError, UnavailableError
from core.indexing.ray_worker import Home, OrderWorker, on_node
from core.indexing.rounds import EncodingOrder, Order, Outcome

# Ray replaces a worker that dies, and gives its orders again; one that dies starting, this often.
_FALSE_STARTS = 3
_CONNECT_SECONDS = 10
_CLEARING_SECONDS = 60


class RayCluster:
    """See `core.indexing.rounds.Cluster`. This machine must be one of the cluster's nodes."""

    def __init__(self, address: str) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")  # It warns of its own internals.
        try:
            if address != "auto":
                _knock(address)
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, RuntimeError, ValueError) as error:
            raise UnavailableError(
                f"The Ray cluster cannot be reached ({_last_line(error)}): give its head's "
                "HOST:PORT, on a machine that has joined it with `ray start`."
            ) from error
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        context = DataContext.get_current()
        context.enable_progress_bars = context.print_on_execution_start = False
        context.max_consecutive_actor_init_deaths = _FALSE_STARTS
        context.execution_options.preserve_order = True
        self._home = Home(ray.get_runtime_context().get_node_id(), version("cmdr"), uuid4().hex)

    def work(self, orders: Sequence[Order]) -> Generator[Outcome, None, None]:
        if not orders:
            return
        given = 0
        try:
            for row in self._dataset(orders).iter_rows():
                yield pickle.loads(row["outcome"])
                given += 1
        except Exception as error:  # noqa: BLE001 - each job keeps the cause.
            failure = CmdrError(f"The Ray cluster failed ({_last_line(error)}): see its logs.")
            yield from [failure] * (len(orders) - given)

    def close(self) -> None:
        """Delete the workers' copies of PDFs, which a killed one could not do itself, and leave."""
        nodes = [node for node in ray.nodes() if node["Alive"]]
        scratch = self._home.scratch

        # Defined here, so that it travels whole and the nodes import nothing for it.
        @ray.remote(num_cpus=0)
        def clear() -> None:
            folder = Path(ray.get_runtime_context().get_temp_dir(), scratch)
            shutil.rmtree(folder, ignore_errors=True)

        cleared = [clear.options(scheduling_strategy=on_node(n["NodeID"])).remote() for n in nodes]
        ray.wait(cleared, num_returns=len(cleared), timeout=_CLEARING_SECONDS)
        ray.shutdown()

    def _dataset(self, orders: Sequence[Order]) -> ray.data.Dataset:
        resources = ray.cluster_resources()
        device = "GPU" if isinstance(orders[0], EncodingOrder) and "GPU" in resources else "CPU"
        workers = max(1, min(len(orders), int(resources.get(device, 0))))
        rows = [{"order": pickle.dumps(order)} for order in orders]
        return ray.data.from_items(rows, override_num_blocks=len(rows)).map(
            OrderWorker,
            fn_constructor_args=(self._home, device),
            # It starts with whichever are free: others may be using the cluster too.
            compute=ActorPoolStrategy(min_size=1, max_size=workers, initial_size=workers),
            num_cpus=int(device == "CPU"),
            num_gpus=int(device == "GPU"),
        )


def _knock(address: str) -> None:
    """Ray tries a wrong address for minutes, and takes "local" as a wish for a new cluster."""
    parts = urlsplit(f"//{address}")
    if parts.netloc != address or "@" in address or not parts.port:
        raise ValueError("the address is not HOST:PORT")
    socket.create_connection((parts.hostname, parts.port), _CONNECT_SECONDS).close()


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2].rstrip(".")
