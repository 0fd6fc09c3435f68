"""Writes a PyGlove search space as JSON to descriptor 3: MODULE FUNCTION [FOLDER]...

Exit status 2 means that the descriptor has a sentence about a mistake instead.
"""

import importlib
import os
import sys
from typing import NoReturn


def answer(text: str, status: int) -> NoReturn:
    with os.fdopen(3, "w", encoding="utf-8") as pipe:
        pipe.write(text)
    sys.exit(status)


def main() -> None:
    module_name, function_name, *folders = sys.argv[1:]
    sys.path[:0] = folders
    try:
        pg = importlib.import_module("pyglove")
    except ModuleNotFoundError:
        answer(f"{sys.executable} has no PyGlove. Run `pip install pyglove`.", 2)
    try:
        module = importlib.import_module(module_name)
    except ModuleNotFoundError as error:
        if not f"{module_name}.".startswith(f"{error.name}."):
            raise
        answer(f"There is no module {module_name} in {' or '.join(folders)}.", 2)
    function = getattr(module, function_name, None)
    if not callable(function):
        answer(f"{module.__file__} has no function {function_name}.", 2)
    space = function()
    if not isinstance(space, pg.geno.DNASpec):
        if isinstance(space, dict) and not isinstance(space, pg.Dict):
            space = pg.Dict(space)
        elif isinstance(space, list) and not isinstance(space, pg.List):
            space = pg.List(space)
        space = pg.template(space).dna_spec()
    if not getattr(space, "elements", True):
        answer("It returns no decisions. Use pg.oneof, pg.manyof or pg.floatv in it.", 2)
    answer(space.to_json_str(hide_default_values=True), 0)


main()
