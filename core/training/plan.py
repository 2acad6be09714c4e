"""The settings of a training run. The defaults are the paper's."""

from dataclasses import dataclass

from core.errors import CmdrError


@dataclass(frozen=True)
class Plan:
    """Everything here changes the adapter, so a run is resumed only under the same plan.

    Attributes:
        batch: the most questions in a step.
        layers: how many of the language model's top layers are adapted; None for all.
        context_weight: λ; 0 leaves the batch loss alone.
        in_chunk: whether the other units of the positive's window are negatives.
        in_document: how many units of the document's other windows are.
        mean_pooling: score by mean vectors, in place of MaxSim.
        strength: the share of what was learnt that the adapter keeps. A short run on few documents
            forgets some of what the checkpoint knew, and a blend of the two gets that back.
    """

    epochs: int = 3
    batch: int = 192
    learning_rate: float = 2e-4
    rank: int = 32
    layers: int | None = None
    context_weight: float = 0.5
    in_chunk: bool = True
    in_document: int = 2
    mean_pooling: bool = False
    strength: float = 1.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 < self.learning_rate < 1:
            raise CmdrError(f"The learning rate must be between 0 and 1, not {self.learning_rate}.")
        if not 0 <= self.context_weight <= 1:
            raise CmdrError(f"The context weight must be from 0 to 1, not {self.context_weight}.")
        if not 0 < self.strength <= 1:
            raise CmdrError(f"The strength must be above 0 and at most 1, not {self.strength}.")
        if self.context_weight == 1 and not (self.in_chunk or self.in_document):
            raise CmdrError("These settings leave no negatives; turn one kind back on.")
