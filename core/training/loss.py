"""CMCL, the contextual contrastive loss of CMDR-Embed, and the scores that it is taken over."""

from collections.abc import Sequence
from enum import IntEnum

import torch
from torch.nn.functional import normalize

TEMPERATURE = 0.02


class Role(IntEnum):
    """What a unit is to a question. One on another of its right pages is always `NONE`."""

    NONE = 0
    POSITIVE = 1
    IN_CHUNK = 2
    IN_DOCUMENT = 3
    IN_BATCH = 4


def cmcl(scores: torch.Tensor, roles: torch.Tensor, context_weight: float) -> torch.Tensor:
    """λ·L_context + (1 − λ)·L_batch, where λ is `context_weight`.

    Args:
        scores, roles: (questions, units). Each question has one `Role.POSITIVE`.
    """
    in_context = (roles == Role.IN_CHUNK) | (roles == Role.IN_DOCUMENT)
    positive = roles == Role.POSITIVE
    context = info_nce(scores, positive, in_context)
    batch = info_nce(scores, positive, roles == Role.IN_BATCH)
    return context_weight * context + (1 - context_weight) * batch


def info_nce(scores: torch.Tensor, positive: torch.Tensor, negative: torch.Tensor) -> torch.Tensor:
    """The mean over questions of −log of the positive's share among it and the negatives."""
    logits = scores / TEMPERATURE
    contenders = logits.masked_fill(~(positive | negative), -torch.inf)
    return (contenders.logsumexp(dim=1) - logits[positive]).mean()


def maxsim(queries: Sequence[torch.Tensor], units: Sequence[torch.Tensor]) -> torch.Tensor:
    """(questions, units) MaxSim over the question's length, from (vectors, dim) tensors."""
    tokens = torch.cat(list(queries))
    # A unit at a time, so that only the winners' positions are kept for the backward pass.
    best = torch.stack([(tokens @ unit.T).max(dim=1).values for unit in units], dim=1)
    return torch.stack([own.mean(dim=0) for own in best.split([len(each) for each in queries])])


def mean_cosine(queries: Sequence[torch.Tensor], units: Sequence[torch.Tensor]) -> torch.Tensor:
    """The paper's ablation: one mean vector for each side, in place of `maxsim`."""
    asked, offered = (
        normalize(torch.stack([each.mean(dim=0) for each in side])) for side in (queries, units)
    )
    return asked @ offered.T
