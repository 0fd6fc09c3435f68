#!/bin/sh
# One trial here, a search, its list of trials, and the best again for longer. An argument sets the
# number of trials. It writes nas_output/ and trials.json in the current folder.
set -eu
trainer=$(dirname "$0")/trainer.py

shunter nas local "$trainer" --space space.network --reward accuracy -- epochs=3

shunter nas search "$trainer" --space space.network --reward accuracy --limit model_flops=20000 \
  --name digits-nas --trials "${1:-24}" --parallel 2 --seed 1 --quiet -- epochs=5

shunter trials digits-nas --output trials.json

shunter nas retrain digits-nas --top 1 -- epochs=40
