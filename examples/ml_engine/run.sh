#!/bin/sh
# Tunes the same trainer twice: through googleapiclient, and through the t2t recipe.
set -eu
cd "$(dirname "$0")"
run=gs://ml-engine/$(date +%Y%m%d-%H%M%S)
data=$(mktemp -d)
trap 'rm -r "$data"' EXIT

python3 data.py "$data"
shunter storage cp "$data"/*.csv "$run/data/"

shunter exec -- python3 submit.py --data_dir "$run/data" --output_dir "$run/api"

shunter run --recipe t2t --t2t-checkout stand_in --t2t-usr-dir usr_dir --worker-gpu 0 \
  --model perceptron --problem digits --data-dir "$run/data" --output-dir "$run/recipe" \
  --tune 'learning_rate=log(1e-4,1e-1)' --tune 'hidden_size=int(8,128)' \
  --autotune-objective metrics-digits/accuracy --autotune-max-trials 6 \
  --autotune-parallel-trials 2 --quiet -- --hparams_set=perceptron_base
