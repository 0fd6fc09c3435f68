"""Like T5X's infer.py, it takes no --run_mode."""

import sys

from .main import main

main(["--run_mode=infer", *sys.argv[1:]])
