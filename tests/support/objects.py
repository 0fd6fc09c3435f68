"""Calls of Cloud Storage's JSON API on the bucket `b`."""

import base64
import hashlib
from urllib.parse import quote, urlencode, urlsplit

import google_crc32c

OBJECTS = "/storage/v1/b/b/o"


def upload(shunter, name, content, headers=None, **query):
    query = urlencode({"uploadType": "media", "name": name, **query})
    return shunter.http("POST", f"/upload{OBJECTS}?{query}", content, headers)


def fetch(shunter, name, query="", method="GET", **options):
    return shunter.http(method, f"{OBJECTS}/{quote(name, safe='')}?{query}", **options)


def names(shunter, **query):
    page = shunter.http("GET", f"{OBJECTS}?{urlencode(query)}").data
    return [item["name"] for item in page.get("items", [])] + page.get("prefixes", [])


def hashes(content):
    digests = google_crc32c.Checksum(content).digest(), hashlib.md5(content).digest()
    return dict(
        zip(("crc32c", "md5Hash"), (base64.b64encode(d).decode() for d in digests), strict=True)
    )


def begin_resumable(shunter, **resource):
    response = shunter.http("POST", f"/upload{OBJECTS}?uploadType=resumable", resource)
    location = urlsplit(response.getheader("Location"))
    return f"{location.path}?{location.query}"
