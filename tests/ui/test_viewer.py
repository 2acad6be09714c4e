import pytest
from playwright.sync_api import expect

from core.sample import EXAMPLES, SAMPLE_NAME

PAGE, HEADER_PAGE = EXAMPLES[0].page, EXAMPLES[0].context_page
REPAINTS_AT_ONCE = """chip => {
  const drawn = () => document.querySelector(".stack").innerHTML;
  const before = drawn();
  chip.dispatchEvent(new PointerEvent("pointerenter"));
  return drawn() !== before;
}"""


def test_the_heatmap_follows_chips_and_controls(desk):
    page = desk.page
    whole = desk.heat(PAGE)
    # In one turn of the browser's event loop, so no reply from the server can have a part in it.
    assert desk.button("gland").evaluate(REPAINTS_AT_ONCE)
    desk.button("gland").hover()
    one = desk.heat(PAGE)
    assert one["gland"] == max(one.values())
    assert set(one) < set(whole)
    desk.question.hover()
    assert desk.heat(PAGE) == whole

    desk.button("gland").click()
    desk.question.hover()
    assert desk.heat(PAGE) == one
    desk.button("Whole question").click()
    page.locator(".shares").get_by_role("row", name="gland").hover()
    assert desk.heat(PAGE) == one

    assert "sleeve" in desk.tip_over(desk.word(PAGE, "Sleeve"))
    overlay = desk.shows(PAGE).locator(".heat")
    page.get_by_label("Opacity").fill("0.3")
    expect(overlay).to_have_css("opacity", "0.3")
    page.get_by_role("checkbox", name="Heatmap").uncheck()
    expect(overlay).to_be_hidden()
    page.keyboard.press("h")
    expect(overlay).to_be_visible()


def test_an_image_grid_is_drawn_and_explained_like_words(visit):
    def grid(route):
        reply = route.fetch().json()
        cells = [(x / 4, y / 4, (x + 1) / 4, (y + 1) / 4) for x in range(4) for y in range(4)]
        matches = [0.75] + [0] * (len(reply["words"]) - 1)
        patches = [{"box": box, "weight": 0.5, "matches": matches} for box in cells]
        route.fulfill(json=reply | {"patches": patches})

    room = visit()
    room.page.route("**/api/heatmap", grid)
    sheet = room.open(q=EXAMPLES[0].question).shows(PAGE)
    first = sheet.locator(".heat rect").first.bounding_box()
    assert first["width"] == pytest.approx(sheet.bounding_box()["width"] / 4, abs=1)
    assert room.tip_over(room.frame) == "tightening 75%"
    room.page.unroute_all(behavior="ignoreErrors")


def test_text_can_be_selected_and_zoom_stays_sharp(desk):
    page = desk.page
    start, end = (desk.word(PAGE, word).bounding_box() for word in ("Sleeve", "nut"))
    page.mouse.move(start["x"] + 1, start["y"] + start["height"] / 2)
    page.mouse.down()
    page.mouse.move(end["x"] + end["width"] - 1, end["y"] + end["height"] / 2, steps=4)
    page.mouse.up()
    page.keyboard.press("ControlOrMeta+c")
    assert page.evaluate("navigator.clipboard.readText()").strip() == "Sleeve gland nut"

    sheet = desk.shows(PAGE)
    fitted = sheet.bounding_box()["width"]
    desk.button("Zoom in").click()
    for _ in range(5):
        page.keyboard.press("+")
    expect(desk.button("Zoom in")).to_be_disabled()
    assert sheet.bounding_box()["width"] > 2.9 * fitted
    picture = f"document.querySelector(\"[data-page='{PAGE}'] img\")"
    page.wait_for_function(f"{picture}.naturalWidth >= {picture}.clientWidth")
    desk.button("Zoom out").click()
    desk.button("300%").click()
    assert desk.shows(PAGE).bounding_box()["width"] == fitted

    desk.button("Wide view").click()
    assert desk.shows(PAGE).bounding_box()["width"] > 1.2 * fitted
    page.keyboard.press("w")
    expect(desk.hits.first).to_be_visible()
    desk.shows(PAGE)


def test_the_chain_and_the_grid_move_the_viewer(desk):
    page = desk.page
    steps = page.locator(".step")
    expect(steps.locator(".heat").first).to_be_visible()
    numbers = steps.evaluate_all("steps => steps.map(step => step.page)")
    assert numbers == sorted(numbers)
    assert {PAGE - 1, PAGE, PAGE + 1} <= set(numbers)
    assert page.locator(".arrow").count() == page.locator(".step.lender").count() > 0
    expect(page.locator(".window-key")).to_contain_text("Encoding window")

    steps.filter(has_text=f"Page {HEADER_PAGE}").click()
    expect(desk.shows(HEADER_PAGE).locator(".marks rect")).to_be_in_viewport()
    assert "torque" in desk.heat(HEADER_PAGE)
    page.keyboard.press("]")
    desk.shows(PAGE)
    page.keyboard.press("[")
    desk.shows(HEADER_PAGE)

    cells = page.locator(".shares td").all_text_contents()
    assert sum(int(cell.strip("%") or 0) for cell in cells) == pytest.approx(100, abs=len(cells))
    desk.button(f"Go to page {PAGE}").click()
    desk.shows(PAGE)


def test_pages_turn_by_button_key_number_strip_and_scrolling(desk):
    page = desk.page
    desk.shows(PAGE)
    desk.button("Next page").click()
    desk.shows(PAGE + 1)
    desk.button("Previous page").click()
    page.keyboard.press("ArrowLeft")
    desk.shows(PAGE - 1)
    page.get_by_label("Page number").fill("999")
    page.keyboard.press("Enter")
    desk.shows(12)
    expect(desk.button("Next page")).to_be_disabled()

    strip = page.get_by_role("slider", name="Relevance")
    spot = {"x": strip.bounding_box()["width"] * (PAGE - 0.5) / 12, "y": 10}
    expect(strip.locator("path")).not_to_have_attribute("d", "")
    strip.hover(position=spot)
    expect(page.get_by_role("tooltip")).to_contain_text(f"Page {PAGE} · relevance")
    strip.click(position=spot)
    desk.shows(PAGE)
    strip.press("Home")

    for number in range(1, 8):
        height = desk.shows(number).bounding_box()["height"]
        expect(page.locator(f".sheet[data-page='{number + 1}']")).to_be_attached()
        desk.frame.hover()
        page.mouse.wheel(0, height)
    assert page.locator(".sheet").count() < 7


def test_a_document_can_be_read_with_no_question(room):
    room.button(SAMPLE_NAME).click()
    expect(room.shows(1).locator("img")).to_be_visible()
    expect(room.page.locator(".chain")).to_be_hidden()
    room.page.keyboard.press("ArrowRight")
    room.shows(2)
    room.page.reload()
    room.shows(2)
    room.page.keyboard.press("l")
    room.button("Back to reading").click()
    room.shows(2)
