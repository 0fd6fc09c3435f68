"""Takes the flags of T5X's main.py, and runs the mode that the gin files configure."""

import argparse
import sys

import gin

from . import runs

MODES = {"train": runs.train, "eval": runs.evaluate, "infer": runs.infer}


def main(words: list[str]) -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--run_mode", choices=MODES, required=True)
    parser.add_argument("--gin_file", action="append", default=[])
    parser.add_argument("--gin_bindings", action="append", default=[], help="or --gin.KEY=VALUE")
    parser.add_argument("--gin_search_paths", default=".")
    parser.add_argument("--tfds_data_dir", required=True, help="holds TASK/SPLIT.jsonl")
    flags = parser.parse_args(
        [f"--gin_bindings={word[6:]}" if word.startswith("--gin.") else word for word in words]
    )
    for path in flags.gin_search_paths.split(","):
        gin.add_config_file_search_path(path)
    gin.parse_config_files_and_bindings(flags.gin_file, flags.gin_bindings)
    gin.get_configurable(MODES[flags.run_mode])(data_dir=flags.tfds_data_dir)


if __name__ == "__main__":
    main(sys.argv[1:])
