import io
import json
import tempfile
from urllib.parse import quote

import pymupdf
import pytest
from PIL import Image

from app.server.shapes import search_json
from core.sample import EXAMPLES, SAMPLE_NAME

EXAMPLE = EXAMPLES[0]


def test_search_gives_what_the_library_gives(served):
    reply = served.http.post("/api/search", json={"query": EXAMPLE.question}).json()
    assert reply == json.loads(json.dumps(search_json(served.library.search(EXAMPLE.question))))
    assert reply["hits"][0]["page"] == EXAMPLE.page


def test_search_takes_options(served):
    body = {"query": EXAMPLE.question, "docs": [SAMPLE_NAME], "k": 2, "context": False}
    hits = served.http.post("/api/search", json=body).json()["hits"]
    assert len(hits) == 2
    assert not any(link["words"] for hit in hits for link in hit["context"])


@pytest.mark.parametrize(
    ("body", "status", "cause"),
    [
        ({"query": " "}, 400, "question"),
        ({"query": "x" * 2001}, 400, "2,000"),
        ({"query": "lamp", "docs": ["'; DROP TABLE document; --"]}, 404, "DROP TABLE"),
        ({"query": "lamp", "docs": ["\ud800"]}, 404, "document"),
        ({"query": "lamp", "k": "many"}, 422, "body.k"),
        ({}, 422, "body.query"),
    ],
)
@pytest.mark.parametrize("route", ["search", "ask", "ask/stream"])
def test_a_bad_request_is_refused_by_cause(served, route, body, status, cause):
    headers = {"Content-Type": "application/json"}
    reply = served.http.post(f"/api/{route}", content=json.dumps(body), headers=headers)
    assert reply.status_code == status
    assert cause in reply.json()["detail"]


def test_ask_cites_the_page_and_the_stream_ends_with_the_same_answer(served):
    body = {"query": EXAMPLE.question}
    answer = served.http.post("/api/ask", json=body).json()
    assert EXAMPLE.page in [citation["page"] for citation in answer["citations"]]
    first, last = map(json.loads, served.http.post("/api/ask/stream", json=body).text.splitlines())
    assert first["result"]["hits"] == answer["hits"]
    assert (last["text"], last["done"], "result" in last) == (answer["answer"], True, False)


def test_a_page_comes_as_a_picture_and_as_words(served):
    place = {"doc": SAMPLE_NAME, "page": EXAMPLE.page}
    picture = served.http.get("/api/page/image", params=place | {"width": 300})
    assert Image.open(io.BytesIO(picture.content)).width == 300
    words = served.http.get("/api/page/text", params=place).json()["words"]
    stored = served.library.page(SAMPLE_NAME, EXAMPLE.page)
    assert "".join(word["text"] for word in words) == stored.text
    for wrong, status in (({"page": 99}, 404), ({"page": 0}, 404), ({"width": 10**6}, 422)):
        reply = served.http.get("/api/page/image", params=place | {"width": 300} | wrong)
        assert reply.status_code == status


def files_in(*folders):
    return {path for folder in folders for path in folder.rglob("*") if path.is_file()}


def test_uploads_leave_no_copy_and_no_password(served, make_pdf, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    (tmp_path / "temp").mkdir()
    password = "sésame ouvre-toi"
    locked = make_pdf(
        "locked.pdf", "Secret gaskets", encryption=pymupdf.PDF_ENCRYPT_AES_256, user_pw=password
    )
    broken = tmp_path / "broken.pdf"
    broken.write_bytes(b"<html>Sign in to download</html>")

    assert served.upload(broken).json()["needs_password"] is False
    assert served.upload(locked).json()["needs_password"] is True
    assert served.upload(locked, {"X-Document-Password": "wrong"}).json()["needs_password"] is True
    assert served.add(locked, headers={"X-Document-Password": quote(password)}) == "locked.pdf"

    traces = (locked.read_bytes(), broken.read_bytes(), password.encode())
    for file in files_in(served.library.settings.folder, tmp_path / "temp"):
        assert not any(trace in file.read_bytes() for trace in traces), file


def test_a_name_is_only_a_name(served, make_pdf):
    folder = served.library.settings.folder
    name = "../../<b>${1}' OR 1=1 --.pdf"
    outside = set(folder.parent.iterdir()) | set(folder.parent.parent.iterdir())
    doc = served.add(make_pdf("plain.pdf", "Walrus tusks"), name=name)
    assert doc == name
    assert set(folder.parent.iterdir()) | set(folder.parent.parent.iterdir()) == outside
    hits = served.http.post("/api/search", json={"query": "walrus", "docs": [doc]}).json()["hits"]
    assert [hit["doc"] for hit in hits] == [doc]
    assert served.http.post("/api/documents/remove", json={"doc": doc}).status_code == 204
    assert doc not in served.names()
    assert SAMPLE_NAME in served.names()
