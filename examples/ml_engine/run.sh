#!/bin/sh
# Tunes a tiny Transformer twice: with Tensor2Tensor's own launcher, and with the t2t recipe.
set -eu
cd "$(dirname "$0")"
run=gs://ml-engine/$(date +%Y%m%d-%H%M%S)
# The launcher packs its archives there, under fixed names.
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

shunter exec -- sh -c 'gsutil ls -b gs://ml-engine 2>/dev/null || gsutil mb gs://ml-engine'
shunter exec -- t2t-datagen --t2t_usr_dir=usr_dir --problem=reverse_digits \
  --data_dir="$run/data" --tmp_dir="$scratch"

set -- --t2t_usr_dir=usr_dir --problem=reverse_digits --data_dir="$run/data" \
  --model=transformer --hparams_set=transformer_digits --worker_gpu=0 \
  --train_steps=300 --local_eval_frequency=300 \
  --autotune_objective=metrics-reverse_digits/targets/accuracy --autotune_max_trials=2

# The launcher shows the job, asks for a Y, and does not wait.
echo Y | shunter exec -- env TMPDIR="$scratch" t2t-trainer "$@" --output_dir="$run/launcher" \
  --cloud_mlengine --hparams_range=transformer_digits_range
launched=$(shunter jobs list --limit 1 | awk 'NR == 2 { print $1 }')

shunter run --recipe t2t --output-dir "$run/recipe" \
  --tune 'learning_rate_constant=log(1e-3,3e-2)' --tune 'filter_size=choice(32,64)' -- "$@"

shunter jobs wait "$launched"
shunter trials "$launched"
