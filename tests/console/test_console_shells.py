"""Terminals in the console."""

import os

import pytest
from console_pages import submit
from harness import pool, processes_with, wait_for
from playwright.sync_api import expect


@pytest.fixture
def screen(page, shunter):
    """That of a shell which is ready for keys."""
    page.open(f"jobs/{submit(shunter, 'open', pool('sleep 600'))}/shell")
    rows = page.locator(".xterm-rows")
    expect(rows).to_contain_text("workerpool0-0:")
    return rows


def test_a_web_access_link_leads_to_a_terminal_in_the_replica(page, shunter):
    (shunter.bucket("out") / "word").write_text("from-the-bucket\n")
    job = submit(shunter, "open", pool("sleep 600"), pool("sleep 600"), enableWebAccess=True)
    page.goto(wait_for(lambda: shunter.job(job).get("webAccessUris"))["workerpool1-0"])
    screen = page.locator(".xterm-rows")
    expect(screen).to_contain_text("workerpool1-0:")
    page.keyboard.type("echo rank $RANK é; cat /gcs/out/word\n")
    expect(screen).to_contain_text("rank 1 é")
    expect(screen).to_contain_text("from-the-bucket")
    page.keyboard.type("exit 4\n")
    expect(page.locator("main")).to_contain_text("exited with status 4")

    page.get_by_role("button", name="New shell").click()
    wait_for(lambda: any(shunter.state.rglob("request")))
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("region", name="Timeline")).to_be_visible()
    wait_for(lambda: not any(shunter.state.rglob("request")))
    page.get_by_role("button", name="Cancel").click()
    page.get_by_role("button", name="Cancel the job").click()
    expect(page.locator(".heading .state")).to_have_text("Cancelled")


@pytest.mark.parametrize("arrives", [False, True], ids=["request lost", "answer lost"])
def test_keys_arrive_once_and_in_order_when_a_request_fails(page, screen, arrives):
    failing = True

    def lose(route):
        if not failing:
            return route.continue_()
        if arrives:
            route.fetch()
        return route.abort()

    page.route("**/shells/*:write", lose)
    page.keyboard.type("echo $((1")
    expect(page.locator("main")).to_contain_text("has not arrived yet")
    page.keyboard.type("23 + 1))-end\n")
    failing = False
    expect(screen).to_contain_text("124-end")
    expect(screen).to_contain_text(" echo $((123 + 1))-end")
    expect(page.locator("main")).not_to_contain_text("has not arrived yet")


def test_nothing_is_sent_after_keys_that_were_refused(page, screen, shunter):
    refusal = {"status": 400, "json": {"error": {"message": "Not this."}}}
    page.route("**/shells/*:write", lambda route: route.fulfill(**refusal), times=1)
    page.keyboard.type("#touch /tmp/never\n")
    expect(page.locator("main")).to_contain_text("Not this.")
    wait_for(lambda: not any(shunter.state.rglob("request")))
    expect(screen).not_to_contain_text("never")


def test_signing_out_ends_a_shells_command(page, screen):
    command = f"sleep 6{os.getpid()}.5"
    page.keyboard.type(f"{command}\n")
    wait_for(lambda: page.title() and processes_with(command))
    page.get_by_title("Sign out").click()
    wait_for(lambda: page.title() and not processes_with(command))


def test_six_shells_hold_none_of_the_browsers_six_connections(page, screen):
    waited = []
    page.context.on("request", lambda sent: sent.url.endswith(":read") and waited.append(sent.url))
    for _ in range(5):
        tab = page.context.new_page()
        tab.goto(page.url)
        expect(tab.locator(".xterm-rows")).to_contain_text("workerpool0-0:")
    page.keyboard.type("echo $((6 * 7))!\n")
    expect(screen).to_contain_text("42!")
    assert waited == []
