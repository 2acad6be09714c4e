from itertools import pairwise

import pytest

from core.retrieval.structure.prose import opens_item, sentence_starts


@pytest.mark.parametrize(
    "sentences",
    [
        ["Close the valve. ", "Is it shut?\n", "12 turns are enough."],
        ["See Fig. 3, e.g. Part B, by J. Smith of Acme Inc. Then stop."],
        ["It says “Stop.” ", "Do so."],
        ["1. Open the lid . . . 14"],
        ["閉めます。", "次に開けます"],
    ],
)
def test_sentences_start_after_real_ends_only(sentences):
    text = "Before. " + "".join(sentences)
    cuts = [8, *sentence_starts(text, 8, len(text)), len(text)]
    assert [text[start:end] for start, end in pairwise(cuts)] == sentences


def test_items_open_with_a_mark_and_a_space():
    assert all(opens_item(f"x\n{mark} Open", 2) for mark in ("•", "–", "3.", "(b)", "12)"))
    assert not any(opens_item(text, 0) for text in ("-3 degrees", "3.5 bar", "1990. Then"))
