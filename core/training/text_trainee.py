"""ColBERT for training. The output of the layers under the adapted ones is cached."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import torch
from torch.nn.functional import normalize
from torch.nn.utils.rnn import pad_sequence

from core.encoders.colbert_checkpoint import ColbertCheckpoint
from core.encoders.colbert_inputs import ColbertInputs, Framed
from core.encoders.encoder import PageSource
from core.encoders.passages import Passage
from core.encoders.torch_runtime import ColbertModel
from core.training.examples import Document
from core.training.features import FeatureCache


class TextTrainee:
    # About 4 GB of activations, with every layer of a base-sized model adapted.
    micro_batch = 16

    def __init__(
        self, checkpoint: ColbertCheckpoint, revision: str, layers: int | None, features: Path
    ) -> None:
        self.model = ColbertModel(checkpoint, adapter=None)
        # At these lengths, the fused kernel's backward pass is the slower on a CPU.
        self.model.model.set_attn_implementation("eager")
        self._inputs = ColbertInputs(checkpoint)
        stack = next(m for m in self.model.model.modules() if isinstance(m, torch.nn.ModuleList))
        cut = max(0, len(stack) - (layers or len(stack)))
        self._lower, self._upper = stack[:cut], stack[cut:]
        self.adapted: list[torch.nn.Module] = [*self._upper, self.model.linear]
        self._cache = FeatureCache(features, f"{revision} {self.model.model.dtype} {cut}")

    def units(self, source: PageSource, window: int) -> Iterator[Passage]:
        return self._inputs.passages(source, range(1, source.count + 1), window)

    def embed_windows(self, windows: Sequence[tuple[Document, int]]) -> list[torch.Tensor]:
        chosen = [document.windows[number] for document, number in windows]
        framed = [self._inputs.window(cast(Sequence[Passage], each.units)) for each in chosen]
        return self._embed(framed, [window.seen for window in chosen])

    def embed_queries(self, texts: Sequence[str]) -> list[torch.Tensor]:
        return self._embed([self._inputs.query(text)[0] for text in texts], [0] * len(texts))

    def _embed(self, framed: Sequence[Framed], skipped: Sequence[int]) -> list[torch.Tensor]:
        """An embedding for each of each sequence's `rows`, but for its first `skipped`."""
        if self._lower:
            known = self._cache.get(framed, lambda each: (each.ids, each.attended), self._frozen)
            below = pad_sequence(known, batch_first=True).to(self.model.model.device)
        with _standing_in(self._lower, lambda _: below):
            hidden = self._hidden(framed)
        rows = [
            torch.from_numpy(own + number * hidden.shape[1])
            for number, sequence in enumerate(framed)
            for own in sequence.rows[skipped[number] :]
        ]
        vectors = self.model.project(hidden.flatten(0, 1)[torch.cat(rows)])
        return list(normalize(vectors).split([len(own) for own in rows]))

    def _frozen(self, framed: list[Framed]) -> list[torch.Tensor]:
        entering = []

        def capture(hidden: torch.Tensor) -> torch.Tensor:
            entering.append(hidden)
            return hidden

        with _standing_in(self._upper, capture):
            self._hidden(framed)
        pairs = zip(entering[0].cpu(), framed, strict=True)
        return [hidden[: len(own.ids)].clone() for hidden, own in pairs]

    def _hidden(self, framed: Sequence[Framed]) -> torch.Tensor:
        ids = pad_sequence([torch.tensor(each.ids) for each in framed], batch_first=True)
        return self.model.hidden(ids, [each.attended for each in framed])


@contextmanager
def _standing_in(
    layers: Iterable[torch.nn.Module], function: Callable[[torch.Tensor], torch.Tensor]
) -> Iterator[None]:
    """Runs part of a transformer, whose masks and positions its own forward still prepares."""
    for layer in layers:
        layer.forward = lambda hidden, *_, **__: function(hidden)
    try:
        yield
    finally:
        for layer in layers:
            del layer.forward
