import threading

import pymupdf
from playwright.sync_api import expect

from core.encoders.colbert import ColbertEncoder
from core.errors import CmdrError
from core.sample import SAMPLE_NAME

DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_bad_file_is_refused_and_a_locked_one_asks(room, served, make_pdf, tmp_path):
    broken = tmp_path / "broken.pdf"
    broken.touch()
    lock = {"encryption": pymupdf.PDF_ENCRYPT_AES_256, "user_pw": "sésame"}
    skipped, locked = (make_pdf(name, name, **lock) for name in ("skipped.pdf", "locked.pdf"))
    room.upload(broken, skipped, locked, make_pdf("plain.pdf", "Plain text"))

    expect(room.dialog).to_contain_text("skipped.pdf needs a password")
    room.button("Cancel", room.dialog).click()
    expect(room.dialog).to_contain_text("locked.pdf needs a password")
    room.dialog.get_by_label("Password").fill("wrong")
    room.button("Unlock").click()
    expect(room.dialog).to_contain_text("password is wrong")
    room.check_accessibility()
    room.dialog.get_by_label("Password").fill("sésame")
    room.page.keyboard.press("Enter")

    for doc in ("locked.pdf", "plain.pdf"):
        expect(room.card(doc)).to_contain_text("Ready")
    assert served.names() == [SAMPLE_NAME, "locked.pdf", "plain.pdf"]
    refusal = room.page.locator(".uploads .failure")
    expect(refusal).to_contain_text("broken.pdf")
    expect(refusal).to_contain_text("empty")
    room.button("Dismiss").click()
    expect(refusal).to_have_count(0)
    room.expect_refusals()


def test_a_taken_name_replaces_only_when_asked(room, served, make_pdf):
    first = make_pdf("notes.pdf", "One")
    room.page.evaluate(DROP, [first.name, list(first.read_bytes())])
    expect(room.card("notes.pdf")).to_contain_text("Ready")
    room.upload(first)
    expect(room.page.get_by_text("notes.pdf is already in the library.")).to_be_visible()

    room.upload(make_pdf("notes.pdf", "One", "Two"))
    room.button("Keep both").click()
    expect(room.card("notes (2).pdf")).to_contain_text("2 pages")
    room.upload(make_pdf("notes.pdf", "One", "Two", "Three"))
    room.button("Replace").click()
    expect(room.card("notes.pdf")).to_contain_text("3 pages")
    assert len(served.names()) == 3


def test_a_job_shows_progress_and_can_be_cancelled_and_retried(room, make_pdf, monkeypatch):
    released = threading.Event()

    def stuck_then_broken(*arguments):
        released.wait(60)
        raise CmdrError("The encoder gave out.")

    card = room.card("slow.pdf")
    with monkeypatch.context() as patched:
        patched.setattr(ColbertEncoder, "encode_windows", stuck_then_broken)
        room.upload(make_pdf("slow.pdf", "Walrus tusks are ivory."))
        expect(card).to_contain_text("Indexing")
        room.page.reload()
        expect(card.get_by_role("progressbar")).to_be_visible()
        room.ask("walrus")
        expect(room.answer.locator(".notice").first).to_be_visible()
        expect(room.answer).to_contain_text("slow.pdf")
        room.page.keyboard.press("l")
        room.button("Cancel: slow.pdf").click()
        expect(card).to_contain_text("Cancelled")
        released.set()
        room.button("Retry: slow.pdf").click()
        expect(card).to_contain_text("The encoder gave out.")
    room.button("Retry: slow.pdf").click()
    expect(card).to_contain_text("Ready")


def test_documents_are_renamed_collected_scoped_and_removed(room, served, make_pdf):
    page = room.page
    served.add(make_pdf("lamp.pdf", "To change the lamp of the projector, open its side door."))
    room.button("Rename: lamp.pdf").click()
    room.dialog.get_by_label("Name").fill(SAMPLE_NAME)
    room.button("Rename").click()
    expect(room.dialog.get_by_role("alert")).to_contain_text(SAMPLE_NAME)
    room.expect_refusals()
    room.dialog.get_by_label("Name").fill("Projector")
    room.button("Rename").click()
    room.button("Collections: Projector").click()
    room.dialog.get_by_role("textbox").fill("Office, Attic")
    room.button("Save").click()
    expect(room.card("Projector").locator(".tags span")).to_have_count(2)

    room.ask("How do I change the lamp?")
    room.button("By document").click()
    expect(page.locator(".hit-lists h3")).to_have_count(2)
    room.menu("Search in")
    room.button("Attic").click()
    expect(room.hits).to_have_count(1)
    expect(room.hits).to_contain_text("Projector")
    room.menu("Search in")
    page.get_by_role("checkbox", name=SAMPLE_NAME).check()
    expect(page.locator(".scope summary")).to_contain_text("2 documents")
    room.check_accessibility()
    room.button("All documents").click()
    expect(page.locator(".hit-lists h3")).to_have_count(2)
    room.answered()

    room.button("cmdr").click()
    room.button("Remove: Projector").click()
    room.button("Cancel", room.dialog).click()
    assert "Projector" in served.names()
    room.button("Remove: Projector").click()
    room.button("Remove").click()
    expect(room.card("Projector")).to_have_count(0)
    expect(room.hits).to_have_count(0)
    assert served.names() == [SAMPLE_NAME]


def test_a_stopped_server_is_reported_until_it_is_back(room):
    room.page.route("**/api/**", lambda route: route.abort())
    expect(room.ask("lamp").answer).to_contain_text("cmdr is not answering")
    expect(room.page.locator(".banner")).to_contain_text("cmdr is not answering")
    room.page.unroute_all()
    expect(room.page.locator(".banner")).to_be_empty()
    room.faults[:] = [fault for fault in room.faults if "ERR_FAILED" not in fault]
