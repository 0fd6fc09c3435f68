#!/usr/bin/env bash
# usage: tools/fuzz.sh PROGRAM SECONDS [TARGET...]
# Runs each libFuzzer target for SECONDS. What they learn stays in build/fuzz/TARGET, and an input
# that fails goes to build/fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/.."

program=$1 seconds=$2
shift 2
targets=("$@")
((${#targets[@]} > 0)) || mapfile -t targets < <(ls tests/data/fuzz)
mkdir -p build/fuzz/findings

status=0
for target in "${targets[@]}"; do
  mkdir -p "build/fuzz/$target"
  log=build/fuzz/$target.log
  # An input that found a way out of its folder would find no network, and nothing to write to.
  if bwrap --ro-bind / / --dev /dev --proc /proc --tmpfs /dev/shm --unshare-net --die-with-parent \
    --bind "$PWD/build/fuzz" "$PWD/build/fuzz" --setenv TMPDIR /dev/shm \
    --setenv SHUNTER_FUZZ_TARGET "$target" \
    "$program" "-max_total_time=$seconds" -timeout=25 -rss_limit_mb=2048 -max_len=8192 \
    "-artifact_prefix=build/fuzz/findings/$target-" "build/fuzz/$target" "tests/data/fuzz/$target" \
    >"$log" 2>&1; then
    echo "$target: $(tail -n 1 "$log")"
  else
    echo "$target: FAILED; see $log"
    status=1
  fi
done
exit $status
