#!/bin/sh
# Fine-tunes t5-small, evaluates it and predicts with it, as three jobs of the t5x recipe. An
# argument names another checkpoint to start from: a model on Hugging Face, or an absolute path.
set -eu
cd "$(dirname "$0")"
run=gs://t5-runs/$(date +%Y%m%d-%H%M%S)
steps=50
data=$(mktemp -d)
trap 'rm -r "$data"' EXIT

python3 data.py "$data"
shunter storage cp -r "$data/punctuation" "$run/data/"

# t5x MODE MODULE GIN_FILE FLAG...
t5x() {
  mode=$1 module=$2 gin=$3
  shift 3
  shunter run stand_in --module "$module" --recipe t5x --run-mode "$mode" --output "$run/$mode" \
    --gin-file "$gin" --gin-file gin/punctuation.gin --tfds-data-dir "$run/data" "$@"
}

t5x train stand_in.main gin/finetune.gin --gin TRAIN_STEPS=$steps \
  --gin CHECKPOINT_PATH="${1:-google-t5/t5-small}"
t5x eval stand_in.main gin/eval.gin --gin CHECKPOINT_PATH="$run/train/checkpoint_$steps"
t5x infer stand_in.infer gin/infer.gin --gin CHECKPOINT_PATH="$run/train/checkpoint_$steps"

shunter storage cat "$run/infer/punctuation-predict.jsonl" | sed -n 1,3p
