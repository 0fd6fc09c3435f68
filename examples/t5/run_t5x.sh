#!/bin/sh
# Trains a tiny T5 with the real T5X, evaluates it and predicts with it, as three jobs of the t5x
# recipe. The argument is your checkout of T5X, whose dependencies `python` must have.
set -eu
if [ ! -f "${1:-}/t5x/main.py" ]; then
  echo "usage: $0 CHECKOUT, a folder that holds T5X's t5x/main.py" >&2
  exit 2
fi
checkout=$(realpath "$1")
example=$(realpath "$(dirname "$0")/with_t5x")
run=gs://t5-runs/$(date +%Y%m%d-%H%M%S)
steps=400

# With no image, the recipe takes the current folder for the image's, which has the checkout as t5x.
image=$(mktemp -d)
trap 'rm -r "$image"' EXIT
cd "$image"
ln -s "$checkout" t5x

# t5x MODE FLAG...
t5x() {
  mode=$1
  shift
  shunter run --recipe t5x --run-mode "$mode" --output "$run/$mode" \
    --gin-file "$example/$mode.gin" --env PYTHONPATH="$checkout:$example" "$@"
}

t5x train --gin TRAIN_STEPS=$steps
t5x eval --gin CHECKPOINT_PATH="$run/train/checkpoint_$steps"
t5x infer --gin CHECKPOINT_PATH="$run/train/checkpoint_$steps"

shunter storage cat "$run/eval/inference_eval/reverse_digits-metrics.jsonl"
