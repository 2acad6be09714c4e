import io
import json
import tempfile
from dataclasses import asdict
from urllib.parse import quote

import numpy as np
import pymupdf
import pytest
from fastapi.testclient import TestClient
from PIL import Image

from app.server.application import create_app
from core.sample import EXAMPLES, SAMPLE_NAME

EXAMPLE = EXAMPLES[0]


def test_search_gives_what_the_library_gives(served):
    reply = served.http.post("/api/search", json={"query": EXAMPLE.question}).json()
    assert reply == json.loads(json.dumps(asdict(served.library.search(EXAMPLE.question))))
    assert reply["hits"][0]["page"] == EXAMPLE.page


def test_search_takes_options(served):
    body = {"query": EXAMPLE.question, "docs": [SAMPLE_NAME], "k": 2.0, "context": False}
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
        ({"query": "lamp", "doc": SAMPLE_NAME}, 422, "body.doc"),
        ({"query": "lamp", "collections": ["absent"]}, 404, "collection"),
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
    assert (last["text"], last["done"], last["result"]) == (answer["answer"], True, None)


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


def test_the_heatmap_is_drawn_where_the_page_matches_and_nowhere_else(served):
    place = {"doc": SAMPLE_NAME, "page": EXAMPLE.page, "width": 600}
    question = place | {"query": EXAMPLE.question}
    replies = [
        served.http.get("/api/page/image", params=place),
        served.http.post("/api/page/image", json=question),
    ]
    assert {reply.headers["content-type"] for reply in replies} == {"image/jpeg"}
    plain, heated = (np.array(Image.open(io.BytesIO(r.content)), int) for r in replies)
    yellower = (plain - heated)[..., 2] - (plain - heated)[..., 0]
    patches = served.http.post("/api/heatmap", json=question).json()["patches"]
    height, width = yellower.shape
    untouched = np.ones_like(yellower, bool)
    for patch in patches:
        x0, y0, x1, y1 = (np.array(patch["box"]) * [width, height, width, height]).astype(int)
        untouched[y0 - 2 : y1 + 3, x0 - 2 : x1 + 3] = False
        assert patch["weight"] < 0.7 or yellower[y0:y1, x0:x1].mean() > 50
    assert max(patch["weight"] for patch in patches) >= 0.7
    assert abs(yellower[untouched]).mean() < 1


def test_a_documents_life(served, make_pdf):
    http, path = served.http, make_pdf("otter.pdf", "Otters hold hands.")
    taken = served.upload(path)
    assert taken.status_code == 202
    served.library.wait(["otter.pdf"])
    assert http.get(taken.headers["location"]).json()["status"] == "ready"
    assert served.upload(path).status_code == 200

    changed = http.patch("/api/documents/otter.pdf", json={"name": "a/b", "collections": ["zoo"]})
    assert changed.json() == http.get("/api/documents/a/b").json()
    assert changed.json() in http.get("/api/documents").json()
    hits = http.post("/api/search", json={"query": "hands", "collections": ["zoo"]}).json()["hits"]
    assert [hit["doc"] for hit in hits] == ["a/b"]
    clash = http.patch("/api/documents/a/b", json={"name": SAMPLE_NAME, "collections": []})
    assert (clash.status_code, served.library.document("a/b").collections) == (409, ("zoo",))

    assert [http.delete("/api/documents/a/b").status_code for _ in range(2)] == [204, 404]
    assert http.get(taken.headers["location"]).status_code == 404


def test_a_job_is_listed_cancelled_and_taken_up_again(library, make_pdf):
    with TestClient(create_app(library, "token"), "http://localhost") as http:
        assert http.post("/api/search", json={"query": "otters"}).status_code == 409
        job = f"/api/jobs/{library.add(make_pdf('a.pdf', 'Otters')).key}"
        assert [each["status"] for each in http.get("/api/jobs").json()] == ["queued"]
        assert http.post(f"{job}/cancel").json()["status"] == "cancelled"
        assert http.post(f"{job}/retry").json()["status"] == "queued"
        library.wait()
        assert http.get("/api/jobs").json() == []


def test_common_slips_are_told_apart(served):
    http, upload = served.http, "/api/documents?name=a.pdf"
    replies = [
        (http.post(upload, content=b"plain words"), 415, "not a PDF"),
        (http.post(upload, files={"file": b"%PDF-1.7"}), 415, "--data-binary"),
        (http.post("/api/search", content='{"query": "lamp"}'), 422, "Content-Type"),
        (http.get("/api/search"), 405, "not a method"),
        (http.get("/api/nowhere"), 404, "Not Found"),
    ]
    for reply, status, cause in replies:
        assert (reply.status_code, cause in reply.json()["detail"]) == (status, True), reply.text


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
    assert served.http.delete(f"/api/documents/{quote(doc, safe='')}").status_code == 204
    assert doc not in served.names()
    assert SAMPLE_NAME in served.names()
