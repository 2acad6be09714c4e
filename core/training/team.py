"""The processes that train together: one, or one for each GPU under `accelerate launch`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

import torch
from accelerate import PartialState

# The others wait while the first downloads and unpacks a data set.
PATIENCE = timedelta(hours=12)


@contextmanager
def joined_team() -> Iterator[PartialState]:
    """Gives each process its GPU. They part before the comparison, which one does alone."""
    team = PartialState(cpu=not torch.cuda.is_available(), timeout=PATIENCE)
    try:
        yield team
    finally:
        team.destroy_process_group()
