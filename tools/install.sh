# shellcheck shell=bash
# What ./dev installs. Each function returns at once when there is nothing to do.

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_debian() {
  local package missing=()
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: there is no apt here, so it is up to you to have what Debian calls: $*" >&2
    return
  fi
  local installed
  installed=$'\n'$(dpkg-query --show --showformat='${Package} ${db:Status-Status}\n')$'\n'
  for package in "$@"; do
    [[ $installed == *$'\n'"$package installed"$'\n'* ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  echo "dev: installing ${missing[*]}" >&2
  as_root apt-get update -qq >&2
  as_root env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# What jobs need at run time. Debian, Ubuntu and RHEL have the same names for them.
RUN_TIME_PACKAGES=(bubblewrap ca-certificates fuse3 python3-pip slirp4netns)

# The code is written for the versions of Debian 12's libraries. Other systems get them from conda-forge.
is_debian_12() {
  grep -qsx ID=debian /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

install_build_tools() {
  if ! is_debian_12; then
    [[ -d build/conda-forge ]] || install_run_time_packages
    install_conda_toolchain
    return
  fi
  local packages=(
    ccache cmake g++ mold ninja-build protobuf-compiler
    libabsl-dev libarchive-dev libboost1.81-dev libc-ares-dev libcli11-dev
    libcurl4-openssl-dev libnl-3-dev nettle-dev
    libeigen3-dev libfmt-dev libfuse3-dev libgmock-dev libgrpc++-dev libgtest-dev libhwy-dev
    libisal-dev libprotobuf-dev libre2-dev libsqlite3-dev libssl-dev libtomlplusplus-dev libutfcpp-dev
    libpugixml-dev libyaml-cpp-dev nlohmann-json3-dev zlib1g-dev
    "${RUN_TIME_PACKAGES[@]}"
  )
  # It fetches Google's .proto files and builds the console. Debian's would clash with a Node.js from elsewhere.
  command -v npm >/dev/null || packages+=(npm)
  install_debian "${packages[@]}"
}

# Building needs none of these, so a user who may not install them can go on.
install_run_time_packages() {
  if command -v apt-get >/dev/null; then
    install_debian "${RUN_TIME_PACKAGES[@]}"
  else
    rpm --quiet --query "${RUN_TIME_PACKAGES[@]}" 2>/dev/null ||
      as_root dnf install --quiet --assumeyes "${RUN_TIME_PACKAGES[@]}" >&2
  fi || echo "dev: could not install ${RUN_TIME_PACKAGES[*]}." \
    "After the build, \`shunter doctor\` says what jobs lack without them." >&2
}

# conda_create FOLDER ARGS...: makes a new environment of conda-forge's packages.
conda_create() {
  local program
  # A shell that was opened before micromamba was installed does not have it on PATH.
  for program in micromamba "${MAMBA_EXE:-}" ~/.local/bin/micromamba mamba "${CONDA_EXE:-conda}"; do
    command -v "$program" >/dev/null || continue
    rm -rf "$1"
    # Whatever this machine has, the packages must suit the oldest glibc that shunter runs on.
    CONDA_OVERRIDE_GLIBC=2.28 "$program" create --quiet --yes --prefix "$PWD/$1" \
      --override-channels --channel conda-forge "${@:2}" >&2
    return
  done
  # shellcheck disable=SC2016  # The user's shell expands it.
  echo 'dev: this needs micromamba, mamba or conda, to get packages from conda-forge.' \
    'To install micromamba: "$SHELL" <(curl -L https://micro.mamba.pm/install.sh)' >&2
  return 1
}

# For cmake/CondaForge.cmake.
install_conda_toolchain() {
  local stamp=build/conda-forge/installed
  [[ ! -f $stamp || $(<$stamp) != "$(<requirements/conda-forge.txt)" ]] || return 0
  if [[ $(uname -m) != x86_64 ]]; then
    echo "dev: on $(uname -m), shunter can be built only with Debian 12's packages." >&2
    return 1
  fi
  echo "dev: installing a compiler and libraries from conda-forge into build/, 2 GB in all" >&2
  rm -rf build/portable
  conda_create build/conda-forge-static sysroot_linux-64=2.34
  conda_create build/conda-forge --file requirements/conda-forge.txt
  # OpenSSL's archive names the folder that it was installed in, which must not go into a package.
  # The agent reads nothing from there, so the name gives way to as many slashes.
  local prefix=$PWD/build/conda-forge pattern slashes
  pattern=$(printf %s "$prefix" | LC_ALL=C sed 's/[][\.*^$|]/\\&/g')
  slashes=$(printf %s "$prefix" | tr -c / /)
  LC_ALL=C sed -i "s|$pattern|$slashes|g" "$prefix/lib/libcrypto.a"
  cp requirements/conda-forge.txt $stamp
}

# install_python SET: adds requirements/SET.txt, and the shunter package, to build/venv.
install_python() {
  local python=/usr/bin/python3 stamp
  # The tests run curl, git, ip and setpriv (util-linux), and make certificates with openssl.
  install_debian curl git iproute2 openssl python3 python3-venv tzdata util-linux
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

# install_apart SET: puts requirements/SET.txt in build/SET, apart from the frameworks, whose versions it would constrain.
install_apart() {
  local folder=$PWD/build/$1
  if ! cmp --silent "requirements/$1.txt" "$folder/installed"; then
    echo "dev: installing requirements/$1.txt" >&2
    build/venv/bin/python -m venv "$folder"
    "$folder/bin/pip" install --quiet --disable-pip-version-check \
      --requirement "requirements/$1.txt" >&2
    cp "requirements/$1.txt" "$folder/installed"
  fi
}

# The tools that write lock files.
install_lock_tools() {
  install_apart lock-tools
}

install_ray() {
  install_apart ray
}

# The loader and libraries of glibc 2.28, and the oldest Python that the package takes, to run under them.
install_old_glibc() {
  local folder=build/old-glibc
  if [[ ! -f $folder/complete ]] && command -v micromamba >/dev/null; then
    echo "dev: installing glibc 2.28 and Python 3.10 from conda-forge" >&2
    conda_create $folder sysroot_linux-64=2.28 python=3.10 numpy
    touch $folder/complete
  fi
}

install_test_tools() {
  # To try the preloaded library with Alpine's C library.
  install_debian musl-tools
  install_python test
  install_lock_tools
  install_browser
  install_gcloud
  install_beds
  install_object_store
  install_ray
  install_old_glibc
}
