"""Calls of Cloud Storage's XML API, which the service answers only under Google's host names."""

import base64
import json
from xml.etree import ElementTree

import requests

HOST = "https://storage.googleapis.com"
ACCOUNT = "signer@local-project.iam.gserviceaccount.com"
KEYS = f"/v1/projects/-/serviceAccounts/{ACCOUNT}/keys"


def session_of(shunter, token=True):
    """Sends through the service's proxy. It asks for no compression unless a call does."""
    session = requests.Session()
    session.trust_env = False
    session.proxies = {"https": shunter.variables["https_proxy"]}
    session.verify = shunter.variables["REQUESTS_CA_BUNDLE"]
    session.headers.clear()
    if token:
        session.headers["Authorization"] = "Bearer " + shunter.variables["SHUNTER_TOKEN"]
    return session


def texts(response, path):
    """The text of each element at `path`, in any namespace."""
    steps = "/".join("{*}" + step for step in path.split("/"))
    return [element.text for element in ElementTree.fromstring(response.content).findall(steps)]


def refusal(response):
    return response.status_code, *texts(response, "Code")


def document(root, child, rows):
    """<root>, with a <child> for each row, whose fields become elements."""
    top = ElementTree.Element(root)
    for row in rows:
        element = ElementTree.SubElement(top, child)
        for name, value in row.items():
            ElementTree.SubElement(element, name).text = str(value)
    return ElementTree.tostring(top)


def make_key_file(shunter, headers=None):
    """The content of a new key file of ACCOUNT, with which URLs can be signed."""
    return json.loads(
        base64.b64decode(shunter.http("POST", KEYS, {}, headers).data["privateKeyData"])
    )
