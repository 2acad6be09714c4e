import pytest
from playwright.sync_api import expect

from core.encoders.recipe import resolve_recipe
from core.sample import EXAMPLES, SAMPLE_NAME, write_sample
from tests.server.serving import serving

TORQUE = EXAMPLES[0]


@pytest.fixture
def newcomer(visit, tmp_path):
    """At an empty library."""
    with serving(tmp_path / "library") as served:
        served.library.reindex(resolve_recipe("text"))
        room = visit(served.url).open()
        yield room
        room.page.close()


def test_an_uploaded_manual_answers_across_pages(newcomer, tmp_path):
    room, page = newcomer, newcomer.page
    room.check_accessibility()
    expect(room.ask("anything").answer).to_contain_text("empty")
    room.expect_refusals()
    room.button("Library").click()

    write_sample(tmp_path / "manual.pdf")
    room.upload(tmp_path / "manual.pdf")
    expect(room.card("manual.pdf")).to_contain_text("12 pages")
    page.reload()
    expect(room.card("manual.pdf")).to_contain_text("Ready")
    expect(page.locator(".library")).to_contain_text("stock weights")

    room.ask(TORQUE.question)
    expect(room.hits.first).to_contain_text(f"Page {TORQUE.page}")
    heat = room.heat(TORQUE.page)
    assert {"Sleeve", "gland", "nut"} <= set(heat)
    assert max(heat["Sleeve"], heat["gland"], heat["nut"]) == max(heat.values())
    assert "household" not in heat
    lender = page.locator(".step.lender", has_text=f"Page {TORQUE.context_page}")
    expect(lender.locator(".reason")).to_contain_text("torque")


def test_one_click_on_the_sample_leads_to_a_worked_example(newcomer):
    room = newcomer
    room.button("Try the sample manual").click()
    expect(room.question).to_have_value(TORQUE.question)
    expect(room.shows(TORQUE.page).locator(".heat")).to_be_visible()
    expect(room.answer).to_contain_text("3.5 Nm")

    room.button(EXAMPLES[1].question).click()
    room.shows(EXAMPLES[1].page)
    room.button("Library").click()
    expect(room.card(SAMPLE_NAME).locator(".thumbnail img")).to_be_visible()
    room.button(TORQUE.question).click()
    room.shows(TORQUE.page)


def test_the_screen_works_behind_a_password(visit, sample_copy):
    with serving(sample_copy.settings.folder, password="sesame") as served:
        room = visit(served.url, http_credentials={"username": "", "password": "sesame"})
        expect(room.open(q=TORQUE.question).shows(TORQUE.page).locator(".heat")).to_be_visible()
        room.page.close()
