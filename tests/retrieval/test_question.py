import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.retrieval.question import read_question
from core.retrieval.terms import index_terms, phrase


def test_words_keep_identifiers_whole_and_drop_function_words():
    words = read_question(
        "What does the pump's --no-pack do on an ATmega32U4 (E-204), in IT?"
    ).words
    assert [word.text for word in words] == ["pump", "--no-pack", "ATmega32U4", "E-204", "IT"]
    assert [word.is_identifier for word in words] == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ("Which port has the driver that needs no cable?", " that needs no cable"),
        ("In the tool used for gluing, which part wears?", " used for gluing"),
        ("In which court was it filed?", ""),
        ("What is used for gluing?", ""),
    ],
)
def test_description(text, description):
    assert text[slice(*read_question(text).description())] == description


@pytest.mark.parametrize(
    ("text", "pages"),
    [
        ("the chart on page 7", [(7, 7)]),
        ("pages 3-5 and 9, or the last slide", [(3, 5), (9, 9), (-1, -1)]),
        ("the flash page size of 64 bytes", []),
    ],
)
def test_named_pages(text, pages):
    assert read_question(text).pages() == pages


def test_how_to_answer_is_not_searched_for():
    assert read_question("How heavy is it? Answer in kg.").text == "How heavy is it?"
    assert read_question("Return valve pressure").text == "Return valve pressure"


def test_terms_ignore_case_accents_and_endings():
    assert phrase("Peněžní VALVES") == phrase("penezni valve")
    assert phrase("مُشْكِلَة") == phrase("مشكلة")
    assert phrase("装修费 use") == ("装", "修", "费", "use")


def test_a_hyphenated_word_is_indexed_both_ways():
    assert set(index_terms("E-204")) == {"e", "204", "e204"}


@settings(derandomize=True, max_examples=200)
@given(st.text())
def test_any_text_gives_terms_that_are_never_query_syntax(text):
    assert all(term.isalnum() for term in index_terms(text))
    question = read_question(text)
    assert all(text[word.start :].startswith(word.text) for word in question.words)
