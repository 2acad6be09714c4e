import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.encoders import checkpoints
from core.encoders.passages import cut_passages
from core.encoders.tokens import read_tokenizer


@pytest.fixture(scope="module")
def tokenizer(text_recipe):
    return read_tokenizer(checkpoints.fetch(text_recipe.checkpoint, text_recipe.revision))


def kept_pieces(passages, tokenizer):
    return [tokenizer.id_to_token(piece) for p in passages for piece in p.ids[p.kept]]


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["valve ", "thermocouples ", "m8\n", "seal\n\n"]), max_size=150),
    st.integers(8, 60),
)
def test_passages_hold_every_piece_once_and_fit(tokenizer, make_page, words, longest):
    page = make_page("".join(words))
    passages = cut_passages(page, tokenizer, longest)
    ids = tokenizer.encode(page.text, add_special_tokens=False).ids
    assert [piece for passage in passages for piece in passage.ids] == ids
    assert len(passages) == math.ceil(len(ids) / longest)
    assert all(len(passage.ids) <= longest for passage in passages)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(), max_size=80))
def test_each_patch_has_the_box_of_its_word_whatever_the_text(tokenizer, make_page, text):
    for passage in cut_passages(make_page(f"thermocouple {text} seal"), tokenizer, 20):
        assert (passage.boxes[:, 0] <= passage.offsets).all()
        assert (passage.offsets < passage.boxes[:, 2]).all()
        assert len(passage.kept) == len(passage.boxes) > 0


@pytest.mark.parametrize(
    ("text", "lengths"),
    [
        ("pump " * 120, [60, 60]),
        ("pump " * 55 + "\n" + "pump " * 65, [55, 65]),
        ("pump " * 55 + "\n\n" + "pump " * 5 + "\n" + "pump " * 60, [55, 65]),
        ("pump " * 25 + "\n\n" + "pump " * 95, [60, 60]),
    ],
    ids=["even", "at a line", "at a paragraph before a line", "not at a far paragraph"],
)
def test_where_a_page_is_cut(tokenizer, make_page, text, lengths):
    assert [len(p.ids) for p in cut_passages(make_page(text), tokenizer, 100)] == lengths


def test_leaders_punctuation_and_unknown_pieces_make_no_patches(tokenizer, make_page):
    page = make_page("Valves, “seals” " + ". " * 200 + "12 ☃ 20 €")
    (passage,) = cut_passages(page, tokenizer, 100)
    assert kept_pieces([passage], tokenizer) == ["valves", "seals", "12", "20", "€"]
    assert len(passage.ids) < 15


@pytest.mark.parametrize("text", ["", " \n", "... --- •", "☃ ☃"])
def test_a_page_without_words_has_no_passages(tokenizer, make_page, text):
    assert cut_passages(make_page(text), tokenizer, 100) == []


def test_a_special_tokens_name_is_only_text(tokenizer, make_page):
    (passage,) = cut_passages(make_page("press [SEP] twice"), tokenizer, 100)
    assert not np.isin(tokenizer.token_to_id("[SEP]"), passage.ids)
