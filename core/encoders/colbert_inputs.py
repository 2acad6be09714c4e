"""Questions and windows as the token ids that a ColBERT checkpoint expects."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.encoders.colbert_checkpoint import ColbertCheckpoint
from core.encoders.encoder import PageSource
from core.encoders.passages import PASSAGE_TOKENS, Passage, cut_passages
from core.encoders.tokens import well_formed


@dataclass(frozen=True, eq=False)
class Framed:
    """One sequence. Tokens past the first `attended` read the others but are not read.

    Attributes:
        rows: for each passage, or for the one question, the positions that become its vectors.
    """

    ids: list[int]
    attended: int
    rows: list[NDArray[np.intp]]


class ColbertInputs:
    """The same for indexing and for training."""

    def __init__(self, checkpoint: ColbertCheckpoint) -> None:
        self._tokenizer = checkpoint.tokenizer
        self._form = checkpoint.conventions
        # Less [CLS], the marker and [SEP].
        self._room = checkpoint.positions - 3

    def passages(self, source: PageSource, numbers: range, window: int) -> Iterator[Passage]:
        longest = min(PASSAGE_TOKENS, self._room // window)
        for page in source.pages(numbers):
            yield from cut_passages(page, self._tokenizer, longest)

    def window(self, passages: Sequence[Passage]) -> Framed:
        ids, rows = list(self._form.passage_start), []
        for passage in passages:
            rows.append(len(ids) + passage.kept)
            ids += passage.ids.tolist()
        return Framed([*ids, self._form.end], len(ids) + 1, rows)

    def query(self, text: str) -> tuple[Framed, NDArray[np.int32]]:
        """With each token's span in the text, as in `QueryVectors`."""
        form = self._form
        pieces = self._tokenizer.encode(well_formed(text), add_special_tokens=False)
        ids = [*form.query_start, *pieces.ids[: self._room], form.end]
        padded = ids + [form.mask] * (form.query_length - len(ids))
        spans = np.zeros((len(padded), 2), np.int32)
        spans[len(form.query_start) : len(ids) - 1] = np.reshape(
            pieces.offsets[: self._room], (-1, 2)
        )
        attended = len(padded if form.attends_to_padding else ids)
        return Framed(padded, attended, [np.arange(len(padded))]), spans
