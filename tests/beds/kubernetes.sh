#!/bin/bash
# A real one-node Kubernetes 1.34 (etcd, control plane, kubelet, containerd, CoreDNS) holding the image
# localhost/shunter-base:latest. The node claims 4 nvidia.com/gpu and 4 google.com/tpu that do not exist.
#   kubernetes.sh prepare|up|down STATE_DIR
#   kubernetes.sh exec STATE_DIR COMMAND...
#   kubernetes.sh extend STATE_DIR      adds the node `second`, which has one CPU fewer and no accelerators
# As on k3s, only a pod of the RuntimeClass `nvidia` gets the pretend devices; as on GKE, its pretend
# driver is in /usr/local/nvidia/lib64.
# Add an image with `exec STATE_DIR ctr -n k8s.io images import FILE.tar`.
# shellcheck source=tests/beds/containers.sh
source "$(dirname "$(realpath "$0")")/containers.sh"
BIN=$CACHE/kubernetes-1.34/bin
BED_ENV=(KUBECONFIG=/etc/kubernetes/admin.conf KUBECACHEDIR=/run/kubecache "PATH=$BIN:$PATH")

install_bed() {
  need containerd runc containernetworking-plugins iptables openssl
  base_image
  from_conda kubernetes-1.34 kubernetes-{server,node,client}=1.34 etcd coredns
}

start_bed() {
  local etc=/etc/kubernetes token setting
  mkdir -p $etc /etc/cni/net.d "$S/pause"

  # The API listens on 10.96.0.1:443, the address pods are told, so in-cluster clients need no kube-proxy.
  ip addr add 10.96.0.1/32 dev bed0
  openssl req -x509 -newkey rsa:2048 -nodes -days 365 -subj /CN=bed -keyout $etc/key.pem -out $etc/cert.pem \
    -addext "subjectAltName=IP:10.96.0.1,IP:$BED_IP,DNS:kubernetes.default.svc" 2>/dev/null
  token=$(openssl rand -hex 16)
  echo "$token,admin,admin,system:masters" >$etc/tokens.csv
  cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
clusters: [{name: bed, cluster: {server: "https://10.96.0.1", certificate-authority: $etc/cert.pem}}]
users: [{name: admin, user: {token: "$token"}}]
contexts: [{name: bed, context: {cluster: bed, user: admin}}]
current-context: bed
END
  daemon etcd etcd --data-dir "$S/etcd"
  daemon apiserver kube-apiserver --etcd-servers=http://127.0.0.1:2379 --secure-port=443 --advertise-address=$BED_IP \
    --tls-cert-file=$etc/cert.pem --tls-private-key-file=$etc/key.pem --token-auth-file=$etc/tokens.csv \
    --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/16 --kubelet-preferred-address-types=InternalIP \
    --service-account-issuer=https://kubernetes.default.svc --allow-privileged \
    --service-account-key-file=$etc/cert.pem --service-account-signing-key-file=$etc/key.pem

  echo '{"cniVersion":"1.0.0","name":"pods","plugins":[{"type":"bridge","bridge":"pods0","isDefaultGateway":true,
    "ipam":{"type":"host-local","subnet":"10.244.0.0/24"}}]}' >/etc/cni/net.d/10-pods.conflist
  cat >/etc/containerd/config.toml <<END
version = 2
root = "$S/containerd"
disabled_plugins = ["io.containerd.internal.v1.opt"]
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:latest"
restrict_oom_score_adj = true # asks for no OOM protection, which would take CAP_SYS_RESOURCE
cni.bin_dir = "/usr/lib/cni"
containerd.runtimes.runc.runtime_type = "io.containerd.runc.v2"
containerd.runtimes.nvidia = {runtime_type = "io.containerd.runc.v2", base_runtime_spec = "$etc/nvidia.json"}
END
  mkdir -p /run/nvidia/lib64
  touch /run/nvidia/lib64/libcuda.so.1
  python3 - >$etc/nvidia.json <<'END'
import json
added = {"/dev/nvidiactl": "/dev/null", "/dev/nvidia0": "/dev/null", "/usr/local/nvidia": "/run/nvidia"}
mounts = [{"destination": "/proc", "type": "proc", "source": "proc"}]
mounts += [{"destination": "/dev", "type": "tmpfs", "source": "tmpfs", "options": ["mode=755"]}]
mounts += [{"destination": to, "source": source, "options": ["bind"]} for to, source in added.items()]
namespaces = [{"type": name} for name in ("pid", "ipc", "uts", "mount", "network")]
process = {"cwd": "/", "capabilities": {}}
linux = {"namespaces": namespaces, "resources": {}}
print(json.dumps({"ociVersion": "1.0.2", "root": {"path": "rootfs"}, "process": process, "mounts": mounts, "linux": linux}))
END
  daemon containerd containerd
  tar -hC /usr/bin -cf "$S/pause/layer.tar" catatonit
  pack_image "$S/pause" localhost/pause:latest '["/catatonit","-P"]' "$S/pause.tar"
  retry 30 ctr -n k8s.io images import "$S/pause.tar"
  retry 30 ctr -n k8s.io images import "$CACHE/base.tar"

  # The kubelet rewrites these machine-wide settings unless they already read as it likes. Give it private copies.
  for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
    kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
    echo "${setting#*=}" >"/run/${setting//\//.}"
    mount --bind "/run/${setting//\//.}" "/proc/sys/${setting%=*}"
  done
  cat >$etc/kubelet.yaml <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
maxOpenFiles: $(ulimit -Hn)
clusterDNS: [$BED_IP]
clusterDomain: cluster.local
volumePluginDir: /run/volume-plugins
# However full the disk, never evict pods or delete images that cannot be pulled again.
evictionHard: {memory.available: 100Mi}
imageGCHighThresholdPercent: 100
END
  # No cache plugin and no upstream: names outside the cluster fail at once.
  printf '.:53 {\n bind %s\n kubernetes cluster.local in-addr.arpa {\n  kubeconfig %s bed\n }\n}\n' $BED_IP "$KUBECONFIG" >$etc/Corefile

  retry 90 kubectl get --raw /readyz
  daemon controller-manager kube-controller-manager --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0 \
    --root-ca-file=$etc/cert.pem --service-account-private-key-file=$etc/key.pem --flex-volume-plugin-dir=/run/volume-plugins
  daemon scheduler kube-scheduler --kubeconfig="$KUBECONFIG" --leader-elect=false --secure-port=0
  daemon kubelet kubelet --kubeconfig="$KUBECONFIG" --config=$etc/kubelet.yaml --root-dir="$S/kubelet" --node-ip=$BED_IP
  daemon coredns coredns -conf $etc/Corefile
  retry 60 kubectl patch node bed --subresource=status -p '{"status":{"capacity":{"nvidia.com/gpu":"4","google.com/tpu":"4"}}}'
  kubectl create -f- <<<'{"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","metadata":{"name":"nvidia"},"handler":"nvidia"}' >/dev/null
  retry 60 schedulable bed '{.status.allocatable.nvidia\.com/gpu}' 4
  retry 60 kubectl get serviceaccount/default configmap/kube-root-ca.crt
  retry 60 getent hosts kubernetes.default.svc.cluster.local
}

schedulable() { [[ $(kubectl get node "$1" -o "jsonpath={.spec.taints}$2") == "$3" ]]; } # NODE FIELD VALUE

# The node has its own address, pod network, containerd and cgroups, and shares the machine's other files.
extend_bed() {
  local own=$S/second address=10.99.0.2 folder file
  mkdir "$own"
  ip netns add second
  ip link add second up master bed0 type veth peer name eth0 netns second
  ip -n second addr add $address/24 dev eth0
  ip -n second link set eth0 up
  ip -n second link set lo up
  ip -n second route add default via $BED_IP
  ip route add 10.244.1.0/24 via $address
  echo 1 >/proc/sys/net/ipv4/ip_forward
  for folder in /sys/fs/cgroup/*/; do mkdir "$folder/second"; done
  for file in cpus mems; do cat /sys/fs/cgroup/cpuset/cpuset.$file >/sys/fs/cgroup/cpuset/second/cpuset.$file; done
  sed "s|$S/containerd|$own/containerd|" /etc/containerd/config.toml >"$own/containerd.toml"
  sed 's|10.244.0.0|10.244.1.0|' /etc/cni/net.d/10-pods.conflist >"$own/10-pods.conflist"
  printf 'cgroupRoot: /second\nsystemReserved: {cpu: "1"}\n' | cat /etc/kubernetes/kubelet.yaml - >"$own/kubelet.yaml"
  cat >"$own/start" <<END
mount --make-rslave / && mount --make-rshared /
hostname second
echo 1 >/proc/sys/net/ipv4/ip_forward
for folder in /run/containerd /run/netns /etc/cni/net.d /var/lib/cni /var/lib/kubelet /var/log; do
  mkdir -p \$folder && mount -t tmpfs tmpfs \$folder
done
cp $own/10-pods.conflist /etc/cni/net.d
containerd --config $own/containerd.toml &
for image in $S/pause.tar $CACHE/base.tar; do
  until ctr -n k8s.io images import \$image; do sleep 0.1; done
done
exec kubelet --kubeconfig=$KUBECONFIG --config=$own/kubelet.yaml --root-dir=$own/kubelet --node-ip=$address
END
  daemon second nsenter --net=/run/netns/second unshare -u -m --propagation unchanged sh -e "$own/start"
  retry 120 schedulable second '{.status.conditions[?(@.type=="Ready")].status}' True
}

main "$@"
