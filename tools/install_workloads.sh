# shellcheck shell=bash
# What tests/workloads needs. Source it after tools/install.sh.

# The Model Garden pins an older TensorFlow than build/venv has, so it and TensorFlow Recommenders
# share a second environment. Its wheels are kept for the example's image, which builds offline.
install_garden() {
  local python=/usr/bin/python3 stamp
  local lists=(examples/bert_garden/requirements.txt examples/two_tower/requirements.txt)
  stamp=build/garden/installed-$(cat "${lists[@]}" | sha256sum | cut -c1-16)
  [[ ! -f $stamp || ! -d build/garden/wheels ]] || return 0
  echo "dev: installing ${lists[*]}" >&2
  [[ -x $python ]] || python=python3
  [[ -x build/garden/bin/pip ]] || "$python" -m venv build/garden
  # The Garden's seqeval does not build in the old way, which is the default of Debian 12's pip.
  build/garden/bin/pip wheel --quiet --disable-pip-version-check --use-pep517 \
    --wheel-dir build/garden/wheels "${lists[@]/#/--requirement=}" >&2
  build/garden/bin/pip install --quiet --disable-pip-version-check --no-compile \
    --no-index --find-links build/garden/wheels "${lists[@]/#/--requirement=}" >&2
  touch "$stamp"
}

# Tensor2Tensor needs TensorFlow 1, and so a Python that Debian no longer has. Without
# micromamba its tests skip.
install_t2t() {
  local list=examples/ml_engine/requirements.txt stamp
  stamp=build/t2t/installed-$(sha256sum <$list | cut -c1-16)
  [[ ! -f $stamp ]] && command -v micromamba >/dev/null || return 0
  echo "dev: installing Python 3.7 from conda-forge, and $list" >&2
  [[ -x build/t2t/bin/pip ]] ||
    micromamba create --quiet --yes --prefix "$PWD/build/t2t" --channel conda-forge python=3.7 pip >&2
  build/t2t/bin/pip install --quiet --disable-pip-version-check --root-user-action=ignore \
    --requirement $list >&2
  touch "$stamp"
}

# install_model NAME FILE...: downloads into build/models. A test skips without its model.
install_model() {
  local folder=build/models/${1#*/}
  [[ ! -f $folder/complete ]] || return 0
  echo "dev: downloading $1 from Hugging Face" >&2
  build/venv/bin/python - "$folder" "$@" >&2 <<'EOF' || return 0
import sys
from huggingface_hub import hf_hub_download
for file in ("config.json", "model.safetensors", *sys.argv[3:]):
    hf_hub_download(sys.argv[2], file, local_dir=sys.argv[1])
EOF
  touch "$folder/complete"
}

# For examples/bert_pairs.
install_encoder() {
  install_model sentence-transformers/all-MiniLM-L6-v2 tokenizer.json tokenizer_config.json
}

# install_environment LIST: for what pins much, an environment in build that is named as the list is.
# uv installs them far sooner than pip.
install_environment() {
  local folder uv=build/lock-tools/bin/uv
  folder=build/$(basename "$1" .txt)
  ! cmp --silent "$1" "$folder/installed" || return 0
  install_lock_tools
  echo "dev: installing $1" >&2
  "$uv" venv --quiet --clear --python build/venv/bin/python "$folder"
  "$uv" pip install --quiet --system-certs --python "$folder/bin/python" --requirement "$1"
  cp "$1" "$folder/installed"
}

install_workloads() {
  install_python test
  install_gcloud
  install_debian firefox-esr
  install_encoder
  install_garden
  install_t2t
  local list
  for list in tests/workloads/front_ends/*.txt tests/workloads/*.txt; do
    install_environment "$list"
  done
  install_model google-t5/t5-small tokenizer.json tokenizer_config.json
  install_model google/bert_uncased_L-2_H-128_A-2 vocab.txt
}
