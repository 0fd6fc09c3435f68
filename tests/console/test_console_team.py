"""The queue, machines and owners, on a team's service over TLS."""

import contextlib

import pytest
from console_pages import MARKUP, column, submit
from gpus import T4, install_cards, with_gpus
from harness import pool
from playwright.sync_api import expect
from teams import team_of


@pytest.fixture
def team(shunter, browser):
    """A function from a name to that member's commands and signed-in page."""
    install_cards(shunter, [T4, T4])
    faults = []
    with team_of(shunter) as member, contextlib.ExitStack() as stack:

        def join(name):
            commands = member(name)
            page = stack.enter_context(browser.new_context(ignore_https_errors=True)).new_page()
            page.on("pageerror", lambda error: faults.append(error))
            page.goto(commands.json("console")["url"])
            assert page.url.startswith("https://")
            expect(page.locator(".top .member")).to_have_text(name)
            return commands, page

        yield join
    assert faults == []


def test_members_see_the_queue_and_the_gpus_and_are_offered_only_their_own(team):
    (ada, adas_page), (bob, page) = team("ada"), team("bob")
    held = submit(ada, MARKUP, pool("sleep 600", machine=with_gpus(1)))
    submit(bob, "big", pool("sleep 600", machine=with_gpus(2)))
    expect(column(page, "Jobs", 4)).to_have_text(["bob", "ada"])
    page.get_by_label("All on this page").check()
    expect(page.get_by_role("region", name="Selected").get_by_role("button")).to_have_text(
        ["Cancel 1", "Clear"]
    )
    page.get_by_label("Only mine").check()
    expect(page.locator("tbody .title")).to_have_text(["big"])
    page.get_by_role("link", name="big").click()
    expect(page.locator("main")).to_contain_text("number 1 in the queue, and waits for 2 GPUs")

    page.get_by_role("link", name="the queue").click()
    expect(column(page, "Waiting", 3)).to_have_text(["waits for 2 GPUs"])
    expect(column(page, "Members", 1)).to_have_text(["ada", "bob"])
    page.get_by_role("link", name="Machines").click()
    gpus = page.locator(".gpus li")
    expect(gpus).to_have_text([f"GPU 0{MARKUP}ada", "GPU 1Idle"])
    page.get_by_role("link", name=MARKUP).click()
    expect(page.locator(".heading button")).to_have_text(["Edit a copy"])
    expect(page.get_by_role("link", name="Shell")).to_have_count(0)
    page.go_back()

    adas_page.get_by_role("link", name=MARKUP).click()
    adas_page.get_by_role("link", name="Shell").first.click()
    expect(adas_page.locator(".xterm-rows")).to_contain_text("workerpool0-0:")
    adas_page.keyboard.type("echo $((6 * 7))!\n")
    expect(adas_page.locator(".xterm-rows")).to_contain_text("42!")
    ada("jobs", "cancel", held)
    expect(gpus).to_have_text(["GPU 0bigbob", "GPU 1bigbob"])


def test_a_copy_of_a_colleagues_job_is_the_copiers(team, shunter):
    (ada, _), (_, page) = team("ada"), team("bob")
    job = submit(ada, "shared", pool("true"))
    page.get_by_role("link", name="shared").click()
    expect(page.locator(".heading button")).to_have_text(["Retry", "Edit a copy"])
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("dialog")).to_contain_text("It runs as bob.")
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("region", name="Details")).to_contain_text("Ownerbob")

    page.goto(shunter.json("console", job)["url"])
    page.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("dialog")).to_contain_text("ada's, and its code would run as")
