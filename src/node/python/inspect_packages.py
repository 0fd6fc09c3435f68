"""Examines an environment of installed packages, for the supervisor that made it.

    code SITE FOLDER            links each of the job's own packages into a folder below FOLDER
    sources SITE FOLDER WORD... prints the present state of each requirement that can move, of
                                those packages and among the WORDs that pip was given

It runs on whatever Python the job has, and needs only the standard library.
"""

from __future__ import annotations

import base64
import concurrent.futures
import configparser
import csv
import glob
import hashlib
import os
import re
import shutil
import subprocess
import sys
import urllib.error
import urllib.parse
import urllib.request

TIMEOUT = 5
# Its name, its extras, and then a URL or its versions.
REQUIREMENT = re.compile(
    r"^Requires-Dist: ([\w.-]+)\s*(?:\[.*?\])?\s*(?:@\s*(\S+)|([^;\n]*))", re.M
)


def read(path: str) -> str:
    with open(path, encoding="utf-8", errors="replace") as file:
        return file.read()


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def installed(site: str) -> dict[str, str]:
    folders = glob.glob(os.path.join(glob.escape(site), "*.dist-info"))
    return {canonical(os.path.basename(folder).split("-")[0]): folder for folder in folders}


def own_packages(site: str) -> dict[str, str]:
    """Those that were installed from a file, and not found in an index."""
    return {
        name: folder
        for name, folder in installed(site).items()
        if os.path.exists(folder + "/direct_url.json")
        and '"file:' in read(folder + "/direct_url.json")
    }


def link_code(site: str, target: str) -> None:
    for name, folder in own_packages(site).items():
        if name.startswith(("shunter-code", "shunter-requirements", "shunter-lock")):
            continue
        for path, *_ in filter(None, csv.reader(read(folder + "/RECORD").splitlines())):
            source, copy = os.path.join(site, path), os.path.join(target, name, path)
            if path.startswith(("..", "/", os.path.basename(folder))) or not os.path.isfile(source):
                continue
            os.makedirs(os.path.dirname(copy), exist_ok=True)
            try:
                os.link(source, copy)
            except OSError:
                shutil.copy2(source, copy)


def pip_setting(name: str, default: str = "") -> list[str]:
    files = configparser.RawConfigParser(strict=False)
    places = ["/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"]
    files.read([*map(os.path.expanduser, places), os.environ.get("PIP_CONFIG_FILE", "")])
    for section in ("global", "install"):
        default = files.get(section, name, fallback=default)
    return os.environ.get("PIP_" + name.upper().replace("-", "_"), default).split()


def state_of_path(path: str) -> list[object]:
    files = [os.path.join(top, name) for top, _, names in os.walk(path) for name in names]
    found = [file for file in sorted([path, *files]) if os.path.isfile(file)]
    return [(file, os.path.getsize(file), os.path.getmtime(file)) for file in found]


def state_of_url(url: str, is_page: bool) -> object:
    parts = urllib.parse.urlsplit(url)
    if parts.scheme in ("", "file"):
        return state_of_path(urllib.parse.unquote(parts.path))
    login, _, host = parts.netloc.rpartition("@")
    request = urllib.request.Request(parts._replace(netloc=host).geturl())
    if login:
        pair = urllib.parse.unquote(login if ":" in login else login + ":")
        basic = "Basic " + base64.b64encode(pair.encode()).decode()
        request.add_unredirected_header("Authorization", basic)
    try:
        with urllib.request.urlopen(request, timeout=TIMEOUT) as answer:
            if is_page:
                # The files' names alone, since some indexes sign their links anew each time.
                return sorted(re.findall(rb">\s*([^<>\s]+)\s*</a", answer.read()))
            version = answer.headers["ETag"] or answer.headers["Last-Modified"]
            return version or hashlib.sha256(answer.read()).digest()
    except urllib.error.HTTPError as error:
        if error.code != 404:
            raise
        return None


def state_of_branch(url: str) -> object:
    parts = urllib.parse.urlsplit(url)
    path, _, branch = parts.path.partition("@")
    command = ["git", "ls-remote", f"{parts.scheme}://{parts.netloc}{path}", branch or "HEAD"]
    environment = {**os.environ, "GIT_TERMINAL_PROMPT": "0"}
    return subprocess.check_output(
        command, env=environment, stderr=subprocess.DEVNULL, timeout=TIMEOUT
    )


def state_of(requirement: tuple[str, str]) -> object:
    name, url = requirement
    if url:
        return state_of_branch(url[4:]) if url.startswith("git+") else state_of_url(url, False)
    pages = pip_setting("find-links")
    if pip_setting("no-index", "no")[0].lower() in ("0", "no", "false", "off"):
        indexes = pip_setting("index-url", "https://pypi.org/simple")
        pages += [f"{url.rstrip('/')}/{name}/" for url in indexes + pip_setting("extra-index-url")]
    return [state_of_url(page, True) for page in pages]


def can_move(url: str, versions: str) -> bool:
    if url:
        return not re.search(r"@[0-9a-f]{40}\b|[#&]sha\d+=", url)
    return not re.search(r"==\s*[^*,\s]+\s*(,|\)|$)", versions)


def requested(words: list[str]) -> list[tuple[str, str, str]]:
    """Those that are only a URL or a path have no name. The indexes go into pip's variables."""
    found = []
    for index, word in enumerate(words):
        before = words[index - 1] if index else ""
        if before == "--index-url":
            os.environ["PIP_INDEX_URL"] = word
        elif before == "--extra-index-url":
            os.environ["PIP_EXTRA_INDEX_URL"] = " ".join([*pip_setting("extra-index-url"), word])
        elif before != "--trusted-host" and re.match(r"/|[\w+]+://", word):
            found.append(("", word, ""))
        elif before != "--trusted-host":
            found += REQUIREMENT.findall("Requires-Dist: " + word)
    return found


def print_sources(site: str, words: list[str]) -> None:
    """What the machine's own Python provides was not installed here, and so does not count."""
    present = {"", *installed(site)}
    requirements = requested(words)
    for folder in own_packages(site).values():
        requirements += REQUIREMENT.findall(read(folder + "/METADATA"))
    moving = sorted(
        {
            (canonical(name), url)
            for name, url, versions in requirements
            if canonical(name) in present and can_move(url, versions)
        }
    )
    with concurrent.futures.ThreadPoolExecutor(16) as pool:
        for state in pool.map(state_of, moving):
            print(hashlib.sha256(repr(state).encode()).hexdigest())


if __name__ == "__main__":
    if sys.argv[1] == "code":
        link_code(sys.argv[2], sys.argv[3])
    else:
        print_sources(sys.argv[2], sys.argv[4:])
