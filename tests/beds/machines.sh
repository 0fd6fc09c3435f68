#!/usr/bin/env bash
# Plain machines box0, box1, ... on the network of bench/network.sh, at 10.77.0.1, 10.77.0.2, ...
# Nothing is routed in or out. They have the same software, and no folder in common: box0 sees FOLDER
# as it is, and each other machine has a disk of its own there and at /tmp. Needs root.
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

usage() {
  cat >&2 <<'USAGE'
usage: machines.sh up FOLDER COUNT [RATE]
       machines.sh exec FOLDER I COMMAND...
       machines.sh link FOLDER I up|down
       machines.sh crash FOLDER I       kill all that runs on it, and boot it again (not box0)
       machines.sh down FOLDER
USAGE
  exit 2
}

(($# >= 2)) || usage
verb=$1 folder=$2
shift 2
root=$(cd "$(dirname "$0")/../.." && pwd)
name=m$(cksum <<<"$folder" | cut -d' ' -f1)

network() { "$root/bench/network.sh" "$1" "$name" "${@:2}"; }

boot() {
  local own=(--mount --uts)
  # Tests look for the service by its process id.
  (($1 == 0)) || own+=(--pid --fork --mount-proc)
  mkdir -p "$folder/disks/$1/tmp"
  # shellcheck disable=SC2016  # The machine's shell expands these.
  local setup='
    folder=$1 disk=$1/disks/$2
    hostname "box$2"
    if (($2 > 0)); then
      mount -t tmpfs tmpfs /dev/shm
      cd "$disk"
      if [[ $3 != /tmp/* ]]; then mount --no-canonicalize --bind tmp /tmp; fi
      mkdir -p "$folder"
      mount --no-canonicalize --bind . "$folder"
    fi
    cd /
    echo up
    exec >/dev/null 2>&1
    while true; do sleep 1000 & wait; done'
  local said pid
  read -r said < <(setsid -f "$root/bench/network.sh" exec "$name" "$1" unshare "${own[@]}" \
    bash -ec "$setup" machine "$folder" "$1" "$root" </dev/null 2>&1)
  [[ $said == up ]] || { echo "machines.sh: box$1 did not boot: $said" >&2 && exit 1; }
  for pid in $(ip netns pids "bed-$name-$1"); do
    if [[ $(cat "/proc/$pid/comm" 2>/dev/null) == bash ]]; then echo "$pid" >"$folder/pid$1" && return; fi
  done
}

case $verb in
  up)
    network up "$1" "${2:-none}"
    for ((i = 0; i < $1; i++)); do boot "$i"; done
    ;;
  exec)
    spaces=(--net --mount --uts)
    if (($1 == 0)); then spaces+=("--wdns=$PWD"); else spaces+=(--pid); fi
    exec nsenter --target "$(<"$folder/pid$1")" "${spaces[@]}" "${@:2}"
    ;;
  link)
    # The machine still has a carrier, and its packets vanish.
    bridge=(nomaster)
    [[ $2 == down ]] || bridge=(master br0)
    ip -n "bed-$name-switch" link set "port$1" "${bridge[@]}"
    ;;
  crash)
    kill -KILL "$(<"$folder/pid$1")"
    while [[ -n $(ip netns pids "bed-$name-$1") ]]; do sleep 0.05; done
    boot "$1"
    ;;
  down) network down ;;
  *) usage ;;
esac
