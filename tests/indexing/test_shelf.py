from hypothesis import given, settings
from hypothesis import strategies as st

from core.retrieval.terms import index_terms

syntax = st.sampled_from(['"', "*", "^", "NEAR(", ")", "AND", "NOT", "terms:", "-", "\0", "'", ""])


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(st.lists(st.lists(syntax | st.text(), max_size=3), max_size=3))
def test_no_phrase_is_query_syntax(sample_library, phrases):
    shelf, volumes = sample_library.shelf, sample_library.volumes()
    alone = {found.page for found in shelf.match([index_terms("torque")], volumes, 100)}
    together = shelf.match([*phrases, index_terms("torque")], volumes, 100)
    assert {found.page for found in together} >= alone != set()


def test_matches_are_phrases_within_the_volumes_asked_for(library, pump, oven, make_pdf):
    for path in (pump, make_pdf("between.pdf", "acid citric", "the citric acid"), oven):
        library.add(path)
    library.wait()
    first, between, last = library.volumes()

    def pages(text, *volumes):
        found = library.shelf.match([index_terms(text)], volumes, 10)
        return [(each.key, each.page) for each in found]

    assert pages("citric acid", first, between, last) == [(between.key, 2), (last.key, 2)]
    assert pages("citric acid", first, last) == [(last.key, 2)]
    assert pages("citric acid", first) == []


def test_pages_come_in_order(sample_library):
    (volume,) = sample_library.volumes()
    every = [page.number for page in sample_library.shelf.pages(volume)]
    assert every == [page.page for page in sample_library.shelf.vectors(volume)]
    assert every == list(range(1, volume.pages + 1))
    assert [page.number for page in sample_library.shelf.pages(volume, [3, 0, 1, 999])] == [1, 3]
