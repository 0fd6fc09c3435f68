#!/bin/sh
# Fine-tunes BERT-Tiny with the Model Garden, on a chief and a worker beside two reducers. An
# argument names the model's folder, by an absolute path, in place of a download. With TRAINER_IMAGE set,
# the replicas run that build of the Dockerfile, and not this machine's Python.
set -eu
cd "$(dirname "$0")"
run=gs://bert-garden/$(date +%Y%m%d-%H%M%S)
data=$(mktemp -d)
trap 'rm -r "$data"' EXIT

trainer=${TRAINER_IMAGE:+--image=$TRAINER_IMAGE}

python3 prepare.py "$data" "${1:-google/bert_uncased_L-2_H-128_A-2}"
shunter storage cp "$data"/* "$run/data/"

shunter run "${trainer:-trainer}" --recipe model-garden --experiment bert/sentence_prediction \
  --mode train_and_post_eval --config-file pairs.yaml --output "$run" \
  --workers 2 --reducers 2 --batch-size 24 \
  --param task.init_checkpoint="$run/data/encoder" \
  --param task.train_data.input_path="$run/data/train.tfrecord" \
  --param task.validation_data.input_path="$run/data/validation.tfrecord"

shunter storage cat "$run/model/metrics.json"
