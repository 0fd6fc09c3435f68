# shellcheck shell=bash
# What ./dev installs on Debian 12. Each function returns at once when there is nothing to do.

install_debian() {
  local package missing=() as_root=()
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian, so it is up to you to have: $*" >&2
    return
  fi
  local installed
  installed=$'\n'$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n')$'\n'
  for package in "$@"; do
    [[ $installed == *$'\n'"$package installed"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "dev: installing ${missing[*]}" >&2
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_build_tools() {
  local packages=(
    ca-certificates ccache cmake g++ mold ninja-build protobuf-compiler
    libabsl-dev libarchive-dev libboost1.81-dev libc-ares-dev libcli11-dev
    libcpp-jwt-dev libcurl4-openssl-dev libnl-3-dev nettle-dev
    libeigen3-dev libfmt-dev libfuse3-dev libgmock-dev libgrpc++-dev libgtest-dev libhwy-dev libinih-dev
    libisal-dev libprotobuf-dev libre2-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libutfcpp-dev
    libpugixml-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev
    # What jobs need at run time.
    bubblewrap fuse3 slirp4netns
  )
  # It fetches Google's .proto files and builds the console. Debian's would clash with a Node.js from elsewhere.
  command -v npm >/dev/null || packages+=(npm)
  install_debian "${packages[@]}"
}

# install_python SET: adds requirements/SET.txt, and the shunter package, to build/venv.
install_python() {
  local python=/usr/bin/python3 stamp
  # The tests run curl, git, ip and setpriv (util-linux), and make certificates with openssl.
  install_debian curl git iproute2 openssl python3 python3-venv util-linux
  [[ -x $python ]] || python=python3
  [[ -x build/venv/bin/pip ]] || "$python" -m venv build/venv
  stamp=build/venv/installed-$1-$(cat requirements/*.txt pyproject.toml | sha256sum | cut -c1-16)
  [[ ! -f $stamp ]] || return 0
  echo "dev: installing requirements/$1.txt" >&2
  build/venv/bin/pip install --quiet --disable-pip-version-check --no-compile \
    --requirement "requirements/$1.txt" --editable . >&2
  touch "$stamp"
}

install_lint_tools() {
  install_debian clang-format-22 clang-tidy-22 git shellcheck
  install_python lint
}

install_browser() {
  install_debian chromium fonts-inter fonts-jetbrains-mono
}

# gcloud is not in Debian. Without conda-forge's or another on PATH, its tests skip.
install_gcloud() {
  if [[ ! -x build/gcloud/bin/gcloud ]] && command -v micromamba >/dev/null; then
    echo "dev: installing google-cloud-sdk from conda-forge" >&2
    micromamba create --quiet --yes --prefix "$PWD/build/gcloud" --channel conda-forge google-cloud-sdk >&2
  fi
  if [[ -x build/gcloud/bin/gcloud ]]; then
    export PATH=$PATH:$PWD/build/gcloud/bin SHUNTER_TEST_GCLOUD=$PWD/build/gcloud/bin
  fi
}

# The pretrained encoder of examples/bert_pairs. The tests have no network, and skip without it.
install_encoder() {
  local name=sentence-transformers/all-MiniLM-L6-v2
  local folder=$PWD/build/models/${name#*/}
  if [[ ! -f $folder/complete ]]; then
    echo "dev: downloading $name from Hugging Face" >&2
    build/venv/bin/python - "$name" "$folder" >&2 <<'EOF' || return 0
import sys
from huggingface_hub import hf_hub_download
for file in ("config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"):
    hf_hub_download(sys.argv[1], file, local_dir=sys.argv[2])
EOF
    touch "$folder/complete"
  fi
  export SHUNTER_TEST_ENCODER=$folder
}

# Real podman, docker, Slurm and Kubernetes. The tests of a bed that is not in SHUNTER_TEST_BEDS skip.
install_beds() {
  ((EUID == 0)) && [[ -d /sys/fs/cgroup/memory ]] || return 0
  local bed beds=(containers) scratch
  ! command -v micromamba >/dev/null || beds+=(slurm kubernetes)
  scratch=$(mktemp -d)
  for bed in "${beds[@]}"; do "tests/beds/$bed.sh" prepare "$scratch" >&2; done
  rm -rf "$scratch"
  export SHUNTER_TEST_BEDS="${beds[*]}"
}

# MinIO, rclone and gcsfuse. The tests of mounts skip without them.
install_object_store() {
  if [[ ! -x build/minio/bin/gcsfuse ]] && command -v micromamba >/dev/null; then
    echo "dev: installing minio-server, rclone and gcsfuse from conda-forge" >&2
    micromamba create --quiet --yes --prefix "$PWD/build/minio" --channel conda-forge \
      minio-server rclone gcsfuse >&2
  fi
  [[ ! -x build/minio/bin/rclone ]] || export SHUNTER_TEST_MINIO=$PWD/build/minio/bin
}

# The tools that write lock files, apart from the frameworks, whose versions they would constrain.
install_lock_tools() {
  local folder=$PWD/build/lock-tools
  if ! cmp --silent requirements/lock-tools.txt "$folder/installed"; then
    echo "dev: installing requirements/lock-tools.txt" >&2
    build/venv/bin/python -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check \
      --requirement requirements/lock-tools.txt >&2
    cp requirements/lock-tools.txt "$folder/installed"
  fi
}

install_test_tools() {
  # To try the preloaded library with Alpine's C library.
  install_debian musl-tools
  install_python test
  install_lock_tools
  install_browser
  install_gcloud
  install_encoder
  install_beds
  install_object_store
}
