"""How pages learn of changes."""

from console_pages import HOLD, submit
from harness import pool
from members import Member
from playwright.sync_api import expect

UPGRADE = {"Upgrade": "websocket", "Sec-WebSocket-Key": "a", "Sec-WebSocket-Version": "13"}
# Sends the messages, and gives the first answer, or null if the socket is closed instead.
EXCHANGE = """messages => new Promise((resolve) => {
    const socket = new WebSocket(`ws://${location.host}/console/socket`);
    socket.onopen = () => messages.forEach((message) => socket.send(JSON.stringify(message)));
    socket.onmessage = ({data}) => resolve(data);
    socket.onclose = () => resolve(null);
})"""


def test_changes_and_lines_come_without_being_asked_for(page, shunter):
    out = shunter.bucket("out")
    job = submit(shunter, "pushed", pool(f"echo first; {HOLD}; echo second"))
    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    expect(page.locator(".heading .state")).to_have_text("Running")
    expect(page.locator(".line")).to_contain_text(["first"])
    asked = []
    page.on("request", lambda sent: asked.append(sent.url))
    (out / "go").touch()
    expect(page.locator(".heading .state")).to_have_text("Succeeded")
    expect(page.locator(".line")).to_contain_text(["first", "second"])
    assert asked == []


def test_pages_are_live_behind_a_proxy_that_passes_no_socket(page, shunter):
    page.route_web_socket("**/console/socket", lambda socket: socket.close())
    out = shunter.bucket("out")
    job = submit(shunter, "polled", pool(f"echo first; {HOLD}; echo second"))
    page.open(f"jobs/{job}/logs?replica=workerpool0-0")
    expect(page.locator(".line")).to_contain_text(["first"])
    (out / "go").touch()
    expect(page.locator(".heading .state")).to_have_text("Succeeded")
    expect(page.locator(".line")).to_contain_text(["first", "second"])


def test_the_socket_allows_only_what_its_token_and_origin_would(visitor, shunter):
    foreign = {**UPGRADE, "Origin": "http://127.0.0.1:1"}
    assert shunter.http("GET", "/console/socket", None, foreign).status == 403
    assert shunter.http("GET", "/console/socket").status == 400
    token = Member(shunter, "ada").token
    visitor.open("")

    def answer(token, method, path):
        request = {"id": 7, "method": method, "path": path}
        return visitor.evaluate(EXCHANGE, [{"token": token}, request])

    assert answer("wrong", "GET", "/healthz") is None
    assert answer(token, "GET", "/shunter/v1/caller").startswith('7 200 {"admin":false')
    assert answer(token, "POST", "/shunter/v1/gc").startswith("7 403 ")


def test_a_page_whose_token_is_revoked_signs_out(visitor, shunter):
    visitor.open("")
    visitor.get_by_label("Token").fill(Member(shunter, "ada").token)
    visitor.keyboard.press("Enter")
    expect(visitor.locator("main")).to_contain_text("No jobs yet")
    shunter("tokens", "revoke", "ada")
    expect(visitor.get_by_label("Token")).to_be_visible()
