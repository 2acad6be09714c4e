from playwright.sync_api import expect

from core.sample import SAMPLE_NAME


def test_a_search_can_be_tried_from_the_documentation_with_no_network(visit, served):
    page = visit().page
    page.goto(f"{served.url}/docs#/questions/search")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text(SAMPLE_NAME)
