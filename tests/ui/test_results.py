import re

import pymupdf
import pytest
from playwright.sync_api import expect

from core.retrieval.results import SearchOptions
from core.sample import EXAMPLES, SAMPLE_NAME

TORQUE, VESSEL = EXAMPLES[:2]


def pages_of(cards):
    return cards.evaluate_all("cards => cards.map(card => card.hit.page)")


def test_hits_are_described_and_open_by_click_and_key(desk, served):
    hits = served.library.search(TORQUE.question).hits
    assert pages_of(desk.hits) == [hit.page for hit in hits]
    for text in (SAMPLE_NAME, hits[0].section[-1], hits[0].snippet):
        expect(desk.hits.first).to_contain_text(text)
    expect(desk.hits.first.locator("img")).to_be_visible()
    desk.hits.nth(1).click()
    desk.shows(hits[1].page)
    expect(desk.page.locator(".step.the-hit")).to_contain_text(f"Page {hits[1].page}")
    for key, hit in (("j", hits[2]), ("k", hits[1])):
        desk.page.keyboard.press(key)
        desk.shows(hit.page)

    desk.page.keyboard.press("?")
    expect(desk.page.get_by_text("Next and previous hit")).to_be_visible()
    desk.page.keyboard.press("Escape")
    expect(desk.page.get_by_text("Next and previous hit")).to_be_hidden()
    desk.page.keyboard.press("/")
    desk.page.keyboard.type("Who won the football world cup in Brazil?\n")
    expect(desk.page.get_by_role("heading", name="Weak hits")).to_be_visible()
    expect(desk.answer.locator(".notice")).to_contain_text("weak")


def test_a_citation_shows_its_spot(desk, served):
    *_, answer = served.library.ask(TORQUE.question, SearchOptions())
    cited = next(citation for citation in answer.citations if "3.5 Nm" in citation.quote)
    in_text = desk.answer.get_by_role("button", name=f"Show source {cited.number}").first
    for control in (in_text, desk.page.locator(".source").nth(answer.citations.index(cited))):
        desk.button("Next page").click()
        control.click()
        word = desk.word(cited.page, "gland")
        expect(word).to_be_in_viewport()
        marks, spot = desk.frame.locator(".marks rect").all(), word.bounding_box()
        middle = spot["y"] + spot["height"] / 2
        boxes = [mark.bounding_box() for mark in marks]
        assert any(box["y"] < middle < box["y"] + box["height"] for box in boxes)


def test_comparing_shows_both_rankings(visit, served):
    room = visit().open(q=VESSEL.question).answered()
    room.button("Compare with pages alone").click()
    for name, context in (("With context", True), ("Pages alone", False)):
        hits = served.library.search(VESSEL.question, SearchOptions(context=context)).hits
        cards = room.dialog.get_by_role("region", name=name).locator(".hit")
        expect(cards).to_have_count(len(hits))
        assert pages_of(cards) == [hit.page for hit in hits]
    room.check_accessibility()
    cards.last.click()
    room.shows(hits[-1].page)
    room.page.keyboard.press("c")
    room.button("Close").click()
    expect(room.dialog).to_be_hidden()


def test_links_history_and_recent_questions_lead_back(desk, visit):
    page = desk.page
    desk.shows(TORQUE.page)
    desk.button("Previous page").click()
    desk.menu("Export")
    desk.button("Copy a link to this page").click()
    expect(page.get_by_text("Link copied.")).to_be_visible()
    colleague = visit()
    colleague.page.goto(page.evaluate("navigator.clipboard.readText()"))
    expect(colleague.question).to_have_value(TORQUE.question)
    colleague.shows(TORQUE.page - 1)

    desk.ask(VESSEL.question).shows(VESSEL.page)
    page.go_back()
    expect(desk.question).to_have_value(TORQUE.question)
    desk.answered().shows(TORQUE.page - 1)

    recent = page.locator("[data-part=recentList]")
    desk.menu("Recent questions")
    desk.button(VESSEL.question, recent).click()
    desk.answered().shows(VESSEL.page)
    desk.menu("Recent questions")
    desk.button("Clear recent questions").click()
    desk.menu("Recent questions")
    expect(recent.get_by_role("button")).to_have_count(0)


def test_a_result_exports_as_markdown_and_as_a_highlighted_pdf(desk):
    def save(choice):
        desk.menu("Export")
        with desk.page.expect_download() as download:
            desk.button(choice).click()
        return download.value.path().read_bytes()

    markdown = save("Save as Markdown").decode()
    assert markdown.startswith(f"# {TORQUE.question}")
    assert "3.5 Nm" in markdown
    with pymupdf.open(stream=save("Save as PDF with highlights")) as pdf:
        marked = " ".join(page.get_textbox(mark.rect) for page in pdf for mark in page.annots())
    assert "gland" in marked
    assert "torque" in marked


@pytest.mark.parametrize(("width", "scheme"), [(1280, "light"), (390, "dark")])
def test_both_themes_and_widths_are_accessible(visit, width, scheme):
    room = visit(width=width, color_scheme=scheme).open(q=TORQUE.question).answered()
    expect(room.frame.locator(".heat").first).to_be_attached()
    if width == 1280:
        for panel in (".written", ".hit", ".sheet[data-page='9']", ".step.lender", ".strip"):
            expect(room.page.locator(panel).first).to_be_in_viewport()
    room.page.locator(".step.lender").first.click()
    expect(room.frame.locator(".marks rect")).to_be_in_viewport()

    other = {"light": "dark", "dark": "light"}[scheme]
    expect(room.page.locator("body")).to_have_css("color-scheme", scheme)
    room.check_accessibility()
    room.button("Dark theme").click()
    room.check_accessibility()
    room.button("Library").click()
    room.page.reload()
    expect(room.card(SAMPLE_NAME)).to_be_visible()
    expect(room.page.locator("body")).to_have_css("color-scheme", other)
    room.check_accessibility()


def test_markup_in_names_pages_and_questions_stays_text(room, served, make_pdf):
    attack = "<img src=x onerror=alert(1)> ${alert(2)} {{7*7}} \"'`"
    name = f"<b>{attack}.pdf"
    alerts = []
    room.page.on("dialog", lambda dialog: (alerts.append(dialog.message), dialog.dismiss()))
    served.add(make_pdf("odd.pdf", f"Walrus tusks [1] {attack} are ivory."), name=name)
    served.library.set_collections(name, [attack])
    room.page.reload()
    expect(room.card(name).locator(".tags")).to_have_text(attack)

    room.ask(f"walrus tusks {attack}")
    for place in (room.answer, room.hits.first, room.shows(1)):
        expect(place).to_contain_text("<img src=x onerror=alert(1)> ${alert(2)} {{7*7}}")
    expect(room.answer).to_contain_text("Walrus tusks [1]")
    expect(room.page.locator(".toolbar")).to_contain_text(name)
    expect(room.page).to_have_title(re.compile("walrus tusks <img"))
    assert not alerts
    assert "/x" not in room.requests
