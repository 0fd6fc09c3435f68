"""Includes point only to earlier rows of the table in docs/architecture.md."""

import re

import shunter as package
from harness import ROOT

LAYOUT = (ROOT / "docs/architecture.md").read_text().split("## Layout")[1].split("\n## ")[0]


def folders():
    """The folders of src/, in the order of the table."""
    return re.findall(r"^\| `([a-z]+)` \|", LAYOUT, re.M)


def test_every_folder_has_a_row():
    assert sorted(folders()) == sorted(p.name for p in (ROOT / "src").iterdir() if p.is_dir())


def includes():
    for file in (ROOT / "src").rglob("*.[ch]*"):
        own = file.relative_to(ROOT / "src").parts[0]
        for other in re.findall(r'^#include "([a-z]+)/', file.read_text(), re.M):
            yield file, own, "proto" if other == "google" else other


def test_includes_point_only_to_earlier_rows():
    row = folders().index
    assert [(file, other) for file, own, other in includes() if row(other) > row(own)] == []


def test_the_parts_that_stand_alone_include_nothing_of_the_service():
    alone, service = {"reduce", "search", "node", "client"}, {"executor", "services", "server"}
    assert [file for file, own, other in includes() if own in alone and other in service] == []


def test_the_program_and_the_python_package_have_one_version(shunter):
    assert shunter("--version").stdout == f"shunter {package.__version__}\n"
