import pytest
from browser import open_browser
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def browser():
    with open_browser() as made:
        yield made


@pytest.fixture
def visitor(browser, shunter):
    """A page that has not signed in. A script's error, or a request elsewhere, fails the test."""
    context = browser.new_context(viewport={"width": 1400, "height": 900})
    page = context.new_page()
    base = shunter.variables["SHUNTER_URL"]
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    page.on("request", lambda sent: sent.url.startswith(base) or faults.append(sent.url))
    page.open = lambda path: page.goto(f"{base}/console/{path}")
    yield page
    assert page.locator("main img[src=x]").count() == 0
    context.close()
    assert faults == []


@pytest.fixture
def page(visitor, shunter):
    visitor.goto(shunter.json("console")["url"])
    expect(visitor.get_by_role("heading", name="Jobs", exact=True)).to_be_visible()
    return visitor
