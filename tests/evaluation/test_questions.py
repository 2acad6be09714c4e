import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from core.errors import CmdrError
from core.evaluation.questions import Question, read_questions

EXPECTED = [
    Question("Which nut, and how tight?", "Résumé.pdf", (9,), "SU"),
    Question('Is it 3" wide?', "b.pdf", (4, 5, 6), ""),
]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("questions")

    def read(content, name="q.csv"):
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_questions(folder / name)

    return read


@pytest.mark.parametrize(
    "text",
    [
        'query,doc,pages,category\n"Which nut, and how tight?",Résumé.pdf,9,SU\n'
        '"Is it 3"" wide?",b.pdf,"4, 5, 6",\n',
        "\ufeffQuestion;Document;Page;Category\r\nWhich nut, and how tight?;Résumé.pdf;9.0;su\r\n"
        '"Is it 3"" wide?";b.pdf;"4; 5; 6"\r\n;;;\r\n',
        "Our questions\t\t\n\n\tnotes\tpages\t doc \tquery\tcategory\n"
        '\tx\t9\tRésumé.pdf\tWhich nut, and how tight?\tSU\n\n\t\t4 – 6\tb.pdf\tIs it 3" wide?\t',
    ],
)
def test_csv_as_spreadsheets_save_it(read, text):
    assert read(text) == EXPECTED


def test_json_lines(read):
    text = (
        '{"query": "Which nut, and how tight?", "doc": "Résumé.pdf", "pages": 9, "category": "SU"}'
        '\r\n\r\n{"query": "Is it 3\\" wide?", "doc": "b.pdf", "pages": [6, 4, 5], "answer": 1}'
    )
    assert read(text, "q.JSONL") == EXPECTED


@settings(derandomize=True, deadline=None, max_examples=50)
@given(
    st.text(st.sampled_from("ab ,;\"'\t\n|é漢\u2028"), min_size=1).filter(str.strip),
    st.sets(st.integers(1, 20_000), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_whatever_the_csv_module_writes_comes_back(read, query, pages, delimiter):
    rows = [["query", "doc", "pages"], [query, "a.pdf", "; ".join(map(str, pages))]]
    csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
    assert read(text.getvalue()) == [
        Question(" ".join(query.split()), "a.pdf", tuple(sorted(pages)))
    ]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("q,a.pdf,", "has no pages"),
        (",a.pdf,3", "has no query"),
        ("q,a.pdf,0", "counted from 1"),
        ("q,a.pdf,iv", "'iv'"),
        ("q,a.pdf,3.4", "'3.4'"),
        ("q,a.pdf,1.000", "'1.000'"),
        ("q,a.pdf,04-Mar", "'04-Mar'"),
        ("q,a.pdf,2024-03-04", "'2024-03-04'"),
        ("q,a.pdf,9-3", "'9-3'"),
        ("q,a.pdf,1-999999999", "'1-999999999'"),
        ('q,a.pdf,"1,204"', "one page or two"),
        ("q,a.pdf,3,4", "more cells than the header"),
        ('"q,a.pdf,3', "stray quote"),
        ("q" * 2001 + ",a.pdf,3", "2,000 characters"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_is_named_as_the_spreadsheet_numbers_it(read, row, cause):
    with pytest.raises(CmdrError, match=f"^Row 4 of q.csv .*{cause}"):
        read(f'Title\nquery,doc,pages\n"two\nlines",a.pdf,1\n{row}\n')


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("q.csv", "query,pages\nq,1\n", "no header row with the columns query, doc, pages"),
        ("q.csv", "query,doc,pages\n", "no questions"),
        ("q.csv", "query,doc,page,pages\nq,a,1,2\n", "two columns for pages"),
        ("q.csv", "query,doc,pages\né,a,1".encode("cp1252"), "CSV UTF-8"),
        ("q.jsonl", '\n{"query": "q",', "Line 2 of q.jsonl is not a JSON object"),
        ("q.jsonl", '{"query": "q", "doc": "a", "pages": []}', "Line 1 of q.jsonl has no pages"),
        ("q.jsonl", '{"query": "q", "doc": "a", "pages": [true]}', "Line 1 of q.jsonl has the"),
    ],
)
def test_a_bad_file_is_refused_by_cause(read, name, content, cause):
    with pytest.raises(CmdrError, match=cause):
        read(content, name)
