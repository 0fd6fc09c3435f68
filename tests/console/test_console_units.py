"""The console's code that needs no browser, with the tests in web/test and Node's own runner."""

import subprocess
from pathlib import Path

import pytest

WEB = Path(__file__).parents[2] / "web"


@pytest.mark.parametrize("name", sorted(path.name for path in WEB.glob("test/*.test.mjs")))
def test_in_node(name, tmp_path):
    bundle = tmp_path / name
    options = ["--bundle", "--platform=node", "--format=esm", f"--outfile={bundle}"]
    subprocess.run([WEB / "node_modules/.bin/esbuild", WEB / "test" / name, *options], check=True)
    subprocess.run(["node", bundle], check=True, timeout=120)
