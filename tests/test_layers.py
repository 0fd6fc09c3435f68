"""Includes point only to earlier rows of the table in docs/architecture.md."""

import re

import shunter as package
from harness import ROOT


def rows():
    table = re.findall(r"^\| (\d) \| ([^|]+) \|", (ROOT / "docs/architecture.md").read_text(), re.M)
    return {name: int(row) for row, names in table for name in re.findall(r"`([a-z]+)`", names)}


def test_every_folder_has_a_row():
    assert set(rows()) == {path.name for path in (ROOT / "src").iterdir() if path.is_dir()}


def test_includes_point_only_to_earlier_rows():
    row = rows()
    upward = []
    for file in (ROOT / "src").rglob("*.[ch]*"):
        own = file.relative_to(ROOT / "src").parts[0]
        for other in re.findall(r'^#include "([a-z]+)/', file.read_text(), re.M):
            other = "proto" if other == "google" else other
            if other != own and row[other] >= row[own]:
                upward.append(f"{file} includes {other}")
    assert upward == []


def test_the_program_and_the_python_package_have_one_version(shunter):
    assert shunter("--version").stdout == f"shunter {package.__version__}\n"
