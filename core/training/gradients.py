"""One batch's gradients by gradient caching: those of the plain batch, in a micro-batch's memory.

Everything is embedded without a graph. The loss is differentiated with respect to the embeddings.
Then each micro-batch is embedded again, and its share of those gradients is carried to the weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any, TypeVar

import torch
from accelerate.utils import gather_object

from core.training.batches import Batch
from core.training.examples import Document
from core.training.loss import cmcl, maxsim, mean_cosine
from core.training.plan import Plan
from core.training.trainee import Trainee

Item = TypeVar("Item")
Embedded = tuple[list[torch.Tensor], list[torch.Tensor]]
"""Of questions, and of units."""


@dataclass(frozen=True)
class _Part:
    queries: Sequence[str]
    windows: Sequence[tuple[Document, int]]

    def embed(self, trainee: Trainee) -> Embedded:
        frozen = next(trainee.adapted[0].parameters())
        # LoRA's weights are float32, but need not be multiplied more exactly than the model's.
        with torch.autocast(frozen.device.type, torch.bfloat16, frozen.dtype == torch.bfloat16):
            return (
                trainee.embed_queries(self.queries) if self.queries else [],
                trainee.embed_windows(self.windows) if self.windows else [],
            )


def batch_loss(embedded: Embedded, batch: Batch, plan: Plan) -> torch.Tensor:
    scores = (mean_cosine if plan.mean_pooling else maxsim)(*embedded)
    return cmcl(scores, torch.from_numpy(batch.roles).to(scores.device), plan.context_weight)


def accumulate(trainee: Trainee, batch: Batch, plan: Plan, micro_batch: int, team: Any) -> float:
    """Leave the batch's gradients on the weights of every process, and return its loss.

    Args:
        team: accelerate's `PartialState`. Each process embeds its own share of the batch.
    """
    each = ceil(len(batch.windows) / (micro_batch * team.num_processes))
    count = each * team.num_processes
    parts = list(map(_Part, _shares(batch.queries, count), _shares(batch.windows, count)))
    mine = range(team.process_index * each, (team.process_index + 1) * each)
    with torch.no_grad():
        first_pass = [parts[number].embed(trainee) for number in mine[:-1]]
    # The last part keeps its graph, so a batch that fits is embedded only once.
    live = parts[mine[-1]].embed(trainee)
    weights = [weight for weight in trainee.model.parameters() if weight.requires_grad]
    device = weights[0].device
    everyone = [_moved(own, device) for own in [*first_pass, live]]
    if team.num_processes > 1:
        everyone = [
            _moved(own, device) for own in gather_object([_moved(e, "cpu") for e in everyone])
        ]
    queries, units = (
        [one.requires_grad_() for own in side for one in own]
        for side in zip(*everyone, strict=True)
    )
    loss = batch_loss((queries, units), batch, plan)
    loss.backward()
    for number in reversed(mine):
        again = live if number == mine[-1] else parts[number].embed(trainee)
        cached = [one.grad for side in everyone[number] for one in side]
        torch.autograd.backward([one for side in again for one in side], cached)
    if team.num_processes > 1:
        for weight in weights:
            weight.grad = torch.zeros_like(weight) if weight.grad is None else weight.grad
            torch.distributed.all_reduce(weight.grad)
    return loss.item()


def _shares(items: Sequence[Item], count: int) -> list[Sequence[Item]]:
    return [items[len(items) * i // count : len(items) * (i + 1) // count] for i in range(count)]


def _moved(embedded: Embedded, device: torch.device | str) -> Embedded:
    # A copy: a view would take the whole of its batch along to other processes.
    queries, units = ([one.detach().to(device, copy=True) for one in side] for side in embedded)
    return queries, units
