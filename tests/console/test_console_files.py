"""Buckets and files in the console."""

from console_pages import saved
from harness import write_files
from playwright.sync_api import expect


def test_buckets_and_folders_are_made_and_files_go_up_and_down(page, shunter):
    page.open("buckets")
    page.get_by_role("button", name="New bucket").click()
    for name in ("Not Valid", "data"):
        page.get_by_label("Name", exact=True).fill(name)
        page.keyboard.press("Enter")
        expect(page.locator("main")).to_contain_text(
            "Nothing here" if name == "data" else "not a bucket name"
        )
    page.get_by_role("button", name="New folder").click()
    page.get_by_label("Name", exact=True).fill("a #1 100%")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="a #1 100%").click()

    name, stored = "pagé; x=1.html", shunter.state / "buckets/data/a #1 100%"
    for content in (b"<script>alert(1)</script>", b"<script>alert(2)</script>"):
        file = {"name": name, "mimeType": "text/html", "buffer": content}
        page.locator("input[type=file]").set_input_files(file)
        expect(page.get_by_role("button", name=name)).to_be_visible()
    expect(page.get_by_role("dialog")).to_contain_text("already has")
    assert b"alert(1)" in (stored / name).read_bytes()
    page.get_by_role("button", name="Replace").click()
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert saved(page, page.get_by_role("button", name=name)) == (name, content)

    write_files(stored, {f"part-{number:03}": "" for number in range(250)})
    page.reload()
    page.get_by_role("link", name="Next page").click()
    expect(page.locator("tbody tr").last).to_contain_text("part-249")
