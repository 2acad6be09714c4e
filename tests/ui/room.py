"""The reading room as a test drives it."""

import re
from urllib.parse import urlencode, urlsplit

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

# Slow machines load a model and index while a test waits.
PATIENCE_MS = 60_000
expect.set_options(timeout=PATIENCE_MS)

HEAT_OF_WORDS = """sheet => {
  const heat = {};
  for (const span of sheet.querySelectorAll(".words span")) {
    const box = span.getBoundingClientRect();
    const [x, y] = [box.left + box.width / 3, box.top + box.height / 2];
    for (const rect of sheet.querySelectorAll(".heat rect")) {
      const { left, right, top, bottom } = rect.getBoundingClientRect();
      const [word, value] = [span.textContent.trim(), +rect.style.getPropertyValue("--heat")];
      if (left <= x && x <= right && top <= y && y <= bottom && value > (heat[word] ?? 0)) {
        heat[word] = value;
      }
    }
  }
  return heat;
}"""


class Room:
    """`faults` gathers console errors and requests that leave the server's origin."""

    def __init__(self, page, url):
        self.page, self.url = page, url
        self.faults, self.requests = [], []
        page.set_default_timeout(PATIENCE_MS)
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("pageerror", lambda error: self.faults.append(error.stack or error.message))
        page.on("request", self._note)
        self.question = page.get_by_role("textbox", name="Question", exact=True)
        self.answer = page.locator(".written")
        self.hits = page.locator(".hits .hit")
        self.frame = page.locator(".frame")
        self.dialog = page.get_by_role("dialog")

    def _note(self, request):
        self.requests.append(urlsplit(request.url).path)
        if not request.url.removeprefix("blob:").startswith((f"{self.url}/", "data:")):
            self.faults.append(f"Request to {request.url}")

    def open(self, **link):
        self.page.goto(f"{self.url}/#{urlencode(link)}" if link else self.url)
        self.page.wait_for_selector("#room[data-view=desk], #room[data-view=library]")
        return self

    def ask(self, question):
        self.question.fill(question)
        self.question.press("Enter")
        return self.answered()

    def answered(self):
        expect(self.answer.locator("p:not(.working)").first).to_be_visible()
        expect(self.answer).to_have_attribute("aria-busy", "false")
        return self

    def button(self, name, within=None):
        return (within or self.page).get_by_role("button", name=name, exact=True)

    def menu(self, name):
        self.page.locator("summary", has_text=name).or_(self.page.get_by_label(name)).click()

    def card(self, doc):
        return self.page.locator(".card", has=self.button(doc))

    def upload(self, *files):
        with self.page.expect_file_chooser() as chooser:
            self.button("Choose files").click()
        chooser.value.set_files(files)

    def shows(self, number):
        """Wait until the viewer is at this page, and give its sheet."""
        expect(self.page.get_by_label("Page number")).to_have_value(str(number))
        expect(self.frame).to_have_attribute("aria-busy", "false")
        sheet = self.frame.locator(f".sheet[data-page='{number}']")
        expect(sheet).to_be_in_viewport()
        return sheet

    def tip_over(self, target):
        """The tooltip's text. Any panel's scrolling hides it until the pointer moves again."""
        for _ in range(PATIENCE_MS // 100):
            target.hover()
            if shown := self.page.get_by_role("tooltip").all_inner_texts():
                return shown[0]
            self.page.wait_for_timeout(100)
        return ""

    def heat(self, number):
        """Each word under the heatmap as drawn, with its greatest heat."""
        sheet = self.shows(number)
        expect(sheet.locator(".words")).to_be_attached()
        return sheet.evaluate(HEAT_OF_WORDS)

    def word(self, number, text):
        return self.shows(number).locator(".words span", has_text=re.compile(rf"^{text}\s*$")).first

    def expect_refusals(self):
        """Chromium logs every refused request as an error, also where the test asked for one."""
        assert any("status of 4" in fault for fault in self.faults)
        self.faults[:] = [fault for fault in self.faults if "status of 4" not in fault]

    def check_accessibility(self):
        options = {"resultTypes": ["violations"], "preload": False}
        found = Axe().run(self.page, options=options).response["violations"]
        assert not [
            (violation["id"], node["html"], node["failureSummary"])
            for violation in found
            if violation["impact"] in ("serious", "critical")
            for node in violation["nodes"]
        ]
        overflow = "document.documentElement.scrollWidth - document.documentElement.clientWidth"
        assert self.page.evaluate(overflow) == 0
