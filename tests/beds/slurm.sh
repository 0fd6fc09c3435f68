#!/bin/bash
# A real Slurm: slurmctld, slurmdbd (for sacct) and nodes n1..n4, each with its own address and host name.
#   slurm.sh prepare|up|down STATE_DIR
#   slurm.sh exec STATE_DIR COMMAND...
# Each node claims 8 CPUs and 32 GB; n3 and n4 also claim two pretend GPUs of type t4.
# Those two have a /dev of their own, kept in /run/NODE/dev, with pretend devices and a pretend driver.
# A job in the partition `urgent` preempts the others. Apptainer is on PATH.
# `exec STATE_DIR runuser -u trainer -- sbatch ...` submits as an ordinary user.
# shellcheck source=tests/beds/containers.sh
source "$(dirname "$(realpath "$0")")/containers.sh"
BED_ENV=(SLURM_CONF=/etc/slurm/slurm.conf "PATH=$PATH:$CACHE/apptainer/bin")

install_bed() {
  need slurmctld slurmd slurmdbd slurm-client munge mariadb-server-core mariadb-client-core bubblewrap
  base_image
  from_conda apptainer apptainer
}

start_bed() {
  local i driver
  id trainer &>/dev/null || useradd -md /var/lib/trainer trainer
  install -d -o munge -g munge /run/munge
  head -c 128 /dev/urandom | install -o munge -g munge -m 400 /dev/stdin /etc/munge/munge.key
  daemon munged setpriv --reuid munge --regid munge --clear-groups munged --foreground

  mariadb-install-db --no-defaults --datadir="$S/mariadb" --innodb-log-file-size=16M --skip-test-db >"$S/log/mariadb-install.log" 2>&1
  daemon mariadb mariadbd --no-defaults --user=root --datadir="$S/mariadb" --socket=/run/mariadb.sock \
    --bind-address=127.0.0.1 --skip-grant-tables --innodb-log-file-size=16M --innodb-flush-log-at-trx-commit=0
  install -m 600 /dev/stdin /etc/slurm/slurmdbd.conf <<END
DbdHost=bed
SlurmUser=root
StorageType=accounting_storage/mysql
StorageHost=127.0.0.1
StorageUser=root
END
  cat >/etc/slurm/slurm.conf <<END
ClusterName=bed
SlurmctldHost=bed
SlurmUser=root
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/%n
SlurmdPidFile=/run/slurmd-%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=1000
# Far quicker than a real site, where the backfill pass that starts heterogeneous jobs runs every 30 s.
SchedulerParameters=batch_sched_delay=0,bf_interval=1
PropagateResourceLimits=NONE
ReturnToService=2
MailProg=/bin/true
AccountingStorageType=accounting_storage/slurmdbd
AccountingStorageHost=bed
AccountingStorageTRES=gres/gpu
AccountingStoreFlags=job_comment
GresTypes=gpu
NodeName=n[1-2] CPUs=8 RealMemory=32000
NodeName=n[3-4] CPUs=8 RealMemory=32000 Gres=gpu:t4:2 Weight=10
PartitionName=all Nodes=n[1-4] Default=YES
PartitionName=gpu Nodes=n[3-4]
PartitionName=urgent Nodes=n[1-4] PriorityTier=10
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
END
  for i in 0 1; do mknod /run/gpu$i c 1 3; done # copies of /dev/null: Slurm wants one device file a GPU
  echo 'NodeName=n[3-4] Name=gpu Type=t4 File=/run/gpu[0-1]' >/etc/slurm/gres.conf

  retry 30 munge -n
  retry 30 mariadb --no-defaults --socket=/run/mariadb.sock -e 'select 1'
  daemon slurmdbd slurmdbd -D
  retry 60 sacctmgr list cluster
  for i in 1 2 3 4; do
    echo "10.99.0.1$i n$i" >>/etc/hosts
    ip netns add n$i
    ip link add n$i up master bed0 type veth peer name eth0 netns n$i
    ip -n n$i addr add 10.99.0.1$i/24 dev eth0
    ip -n n$i link set eth0 up
    ip -n n$i link set lo up
  done
  daemon slurmctld slurmctld -D
  retry 30 sinfo
  for i in 1 2 3 4; do
    mkdir /var/lib/slurm/n$i
    driver=true
    ((i < 3)) || driver=$(pretend_driver /run/n$i)
    daemon slurmd-n$i nsenter --net=/run/netns/n$i unshare -u -m --propagation unchanged \
      sh -c "mount --make-rslave / && $driver && hostname n$i && exec slurmd -D -N n$i"
  done
  retry 60 all_idle
}

pretend_driver() { # FOLDER: fills it, and prints the commands that show it to a node
  local name
  mkdir -p "$1/local/nvidia/lib64"
  touch "$1/local/nvidia/lib64/libcuda.so.1"
  cp -ax /dev "$1/dev"
  for name in nvidiactl nvidia0 nvidia1; do mknod -m 666 "$1/dev/$name" c 1 3; done
  for name in pts shm; do printf 'mount --rbind /dev/%s %s && ' "$name" "$1/dev/$name"; done
  echo "mount --rbind $1/dev /dev && mount -t overlay -o lowerdir=$1/local:/usr/local overlay /usr/local"
}

all_idle() { [[ $(sinfo -hp all -o '%t %D') == "idle 4" ]]; }

main "$@"
