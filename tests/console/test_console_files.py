"""Buckets and files in the console."""

import gzip
import io
import os
import re
import tarfile

from console_pages import MARKUP, column, saved
from harness import wait_for, write_files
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
    page.get_by_label("Name", exact=True).fill("/a #1 100%")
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


def choose(page, **files):
    given = [
        {"name": name, "mimeType": "text/plain", "buffer": data} for name, data in files.items()
    ]
    page.locator("input[type=file]").set_input_files(given)


def test_uploads_ask_first_outlast_the_view_and_can_be_cancelled(page, shunter):
    data = shunter.bucket("data")
    write_files(data, {"kept": "old", "changed": "old", "sub/x": ""})
    held = []
    page.route("**/upload/**", lambda route: held.append(route))

    def cancel(name):
        page.locator(".uploads li", has_text=name).get_by_title("Cancel this upload").click()

    def pass_on():
        # Playwright runs the handler only while it is being called.
        wait_for(lambda: page.title() and held)
        held.pop().continue_()

    page.open("buckets/data")
    choose(page, large=b"1", changed=b"new", unwanted=b"2")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("gs://data/changed")
    page.get_by_role("button", name="Replace").click()
    expect(dialog).to_have_count(0)
    choose(page, kept=b"new")
    page.get_by_role("button", name="Go back").click()
    page.get_by_role("link", name="sub").click()
    page.get_by_role("link", name="Experiments").click()
    cancel("unwanted")
    leave = "() => !dispatchEvent(new Event('beforeunload', {cancelable: true}))"
    assert page.evaluate(leave)
    pass_on()
    pass_on()
    expect(page.get_by_role("region", name="Uploads")).to_contain_text("Uploaded 2 of 2 files")
    assert not page.evaluate(leave)

    page.go_back()
    page.go_back()
    choose(page, kept=b"new")
    page.get_by_role("button", name="Replace").click()
    with page.expect_event("requestfailed", lambda request: "/upload/" in request.url):
        wait_for(lambda: page.title() and held)
        cancel("kept")
    files = {path.name: path.read_text() for path in data.iterdir() if path.is_file()}
    assert files == {"kept": "old", "changed": "new", "large": "1"}


def test_files_are_viewed_in_place_and_never_run(page, shunter):
    data = shunter.bucket("data")
    drawing = '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>'
    write_files(
        data,
        {
            "page.html": MARKUP,
            "drawing.svg": drawing,
            "config.json": '{"seed":12345678901234567890}',
            "scores.csv": f'name,score\n"a, b",10\n{MARKUP},9\n',
            "long.log": "".join(f"line {number}\n" for number in range(100_000)),
            "empty": "",
            "model.pt": "PK\0\0",
        },
    )
    (data / "plot.png").write_bytes(
        page.screenshot(clip={"x": 0, "y": 0, "width": 30, "height": 20})
    )
    page.open("buckets/data")
    for name, text in [
        ("page.html", MARKUP),
        ("drawing.svg", drawing),
        ("config.json", '"seed": 12345678901234567890'),
        ("empty", "This file is empty"),
        ("model.pt", "cannot be shown"),
        ("long.log", "only the start"),
    ]:
        page.get_by_role("link", name=name).click()
        expect(page.locator("main")).to_contain_text(text)
        assert page.locator("main img").count() == 0
        page.go_back()
    page.open("buckets/data?file=long.log&end=1")
    expect(page.locator(".file-text")).to_contain_text("line 99999")
    page.open("buckets/data?file=scores.csv")
    page.get_by_role("button", name="score").click()
    expect(column(page, "Rows", 1)).to_have_text([MARKUP, "a, b"])
    page.open("buckets/data?file=plot.png")
    expect(page.get_by_role("img", name="plot.png")).to_have_js_property("naturalWidth", 30)
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("tbody tr")).to_have_count(7)
    assert not (data / "plot.png").exists()


def test_a_folder_sorts_as_a_whole_and_its_page_stays_valid(page, shunter):
    data = shunter.bucket("data")
    write_files(
        data,
        {f"ckpt-{number}": "" for number in range(1, 1100)}
        | {"ckpt-999": "big", "z/x": "", "zz": ""},
    )
    page.open("buckets/data")
    names = page.locator("tbody .title")
    expect(names).to_have_text(["z", *[f"ckpt-{number}" for number in range(1, 100)]])
    page.get_by_role("button", name="Size").click()
    expect(names.nth(1)).to_have_text("ckpt-999")
    page.open("buckets/data?offset=1100")
    page.get_by_label("Tick zz").check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page).to_have_url(re.compile("offset=1000$"))
    expect(names.last).to_have_text("ckpt-1099")


def test_a_folder_with_no_name_can_be_opened_saved_and_deleted_alone(page, shunter):
    shunter.bucket("data")
    for name in ("model//model.pt", "model/other", "/top"):
        shunter.http("POST", f"/upload/storage/v1/b/data/o?uploadType=media&name={name}", b"x")
    page.open("buckets/data/model")
    page.get_by_role("link", name="(no name)").click()
    page.reload()
    expect(page.locator("tbody .title")).to_have_text(["model.pt"])
    name, content = saved(page, page.get_by_role("button", name="Download folder"))
    assert (name, files_in(content)) == ("model.tar", {"model/model.pt": b"x"})

    page.open("buckets/data")
    page.get_by_label("Tick /", exact=True).check()
    page.get_by_role("button", name="Delete").click()
    page.get_by_role("button", name="Delete for good").click()
    expect(page.locator("tbody .title")).to_have_text(["model"])


def files_in(content):
    with tarfile.open(fileobj=io.BytesIO(content)) as archive:
        return {one.name: archive.extractfile(one).read() for one in archive if one.isfile()}


def test_a_folders_archive_has_all_of_it_and_names_what_it_lacks(shunter):
    files = {f"run/many/{number}": str(number) for number in range(1100)}
    files |= {f"run/{'é' * 100}/a #1%": "long" * 100_000, "run/empty": ""}
    data = shunter.bucket("data")
    write_files(data, files | {"runner": "beside it"})
    os.mkfifo(data / "run/pipe")
    packed = gzip.compress(b"text")
    target = "/upload/storage/v1/b/data/o?uploadType=media&name=run/packed&contentEncoding=gzip"
    assert shunter.http("POST", target, packed).status == 200

    route = "/shunter/v1/console/folder:download"
    found = files_in(shunter.http("GET", f"{route}?bucket=data&prefix=run/").content)
    assert found.pop("run.left-out.txt").startswith(b"run/pipe: ")
    assert found == {name: text.encode() for name, text in files.items()} | {"run/packed": packed}
    assert shunter.http("GET", f"{route}?bucket=none").status == 404
    assert shunter.http("GET", f"{route}?bucket=data&prefix=run").status == 400
