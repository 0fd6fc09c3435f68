#include "node/agent/placement.h"

#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <filesystem>
#include <set>

#include "net/socket.h"
#include "node/agent/claims.h"
#include "node/confinement/confined_root.h"
#include "node/port_claims.h"
#include "node/profiler_ports.h"

namespace shunter::node {
namespace {

StatusOr<int> ReservePort(Placement& placement) {
  ASSIGN_OR_RETURN(ClaimedPort port, ClaimAnyPort());
  placement.reservations.push_back(std::move(port.claim));
  return port.number;
}

void SetAddress(const Replica& replica, const std::string& host, int port, Placement& placement) {
  placement.values[HostOf(replica.name)] = host;
  placement.values[PortOf(replica.name)] = std::to_string(port);
}

bool SharesAddress(const AttemptSpec& spec) {
  return spec.addressing == Addressing::kLoopback || spec.addressing == Addressing::kNodeAddress;
}

Status GiveProfilerPorts(const AttemptSpec& spec, const Replica& first, Placement& placement) {
  // Either all of a gang's replicas have these variables, or none has.
  ASSIGN_OR_RETURN(const std::string variables, ReadFile(spec.Folder().VariablesOf(first.name)));
  if (!Contains(variables, kTracePort.variable)) return OkStatus();
  const bool shares_address = spec.IsLocal() ? !placement.network : SharesAddress(spec);
  for (const Replica& replica : spec.IsLocal() ? spec.gang.replicas : std::span(&first, 1)) {
    for (const ProfilerPort& port : kProfilerPorts) {
      ASSIGN_OR_RETURN(const int number, shares_address ? ReservePort(placement) : port.usual);
      placement.values[port.PlaceholderFor(replica.name)] = std::to_string(number);
    }
  }
  return OkStatus();
}

std::string HostsLines(const std::string& address, const std::string& name) {
  // PyTorch looks its peers up in the second form, and warns if that fails.
  return Format("{0} {1}\n::ffff:{0} {1}-mapped\n", address, name);
}

Status PlaceByClaims(const AttemptSpec& spec, Placement& placement) {
  const bool by_name = spec.addressing == Addressing::kNames;
  std::string hosts = "\n";
  for (const Replica& peer : spec.gang.replicas) {
    ASSIGN_OR_RETURN(const Claim claim, ReadClaim(spec.Folder(), peer.name));
    SetAddress(peer, by_name ? peer.hostname : claim.address, claim.port, placement);
    hosts += HostsLines(claim.address, peer.hostname);
  }
  if (!by_name) return OkStatus();
  ASSIGN_OR_RETURN(const Fd file, Open("/etc/hosts", O_WRONLY | O_APPEND));
  return WriteAll(file.Get(), hosts);
}

// The machine's search domains and options, with another name server.
std::string ResolverFile() {
  std::string file = Format("nameserver {}\n", PrivateNetwork::NameServer());
  for (const std::string& line : Split(ReadFile("/etc/resolv.conf").value_or(""), '\n')) {
    if (line.starts_with("search") || line.starts_with("options")) file += line + "\n";
  }
  return file;
}

// Lets the replicas see `content` in place of the machine's file.
Status Cover(const AttemptSpec& spec, const std::string& path, const std::string& content,
             Sandbox& sandbox) {
  RETURN_IF_ERROR(MakeFolders(spec.Folder().MountSources()));
  sandbox.covered_files[path] = JoinPath(spec.Folder().MountSources(), BaseName(path));
  return WriteFile(sandbox.covered_files[path], content, 0644);
}

// All replicas get one name, since NCCL takes those with different names to be on different
// machines. The machine's own lines come first, so that 127.0.0.1 is still called localhost.
Status GiveOwnHostname(const AttemptSpec& spec, Sandbox& sandbox) {
  sandbox.hostname = spec.gang.replicas.front().hostname;
  return Cover(
      spec, "/etc/hosts",
      ReadFile("/etc/hosts").value_or("") + "\n" + HostsLines("127.0.0.1", sandbox.hostname),
      sandbox);
}

Status PlaceOnPrivateNetwork(const AttemptSpec& spec, PrivateNetwork& network, Sandbox& sandbox,
                             Placement& placement) {
  std::string hosts;
  for (size_t i = 0; const Replica& replica : spec.gang.replicas) {
    PrivateNetwork::Host& host = network.Hosts()[i++];
    SetAddress(replica, replica.hostname, kVertexPort, placement);
    placement.relay_listeners.push_back(std::move(host.relay_listener));
    hosts += HostsLines(host.address, replica.hostname);
  }
  RETURN_IF_ERROR(Cover(spec, "/etc/hosts", hosts + ReadFile("/etc/hosts").value_or(""), sandbox));
  const Status outside = network.ConnectToOutside();
  if (outside.ok()) return Cover(spec, "/etc/resolv.conf", ResolverFile(), sandbox);
  placement.notices.push_back(
      Format("This job's replicas reach other machines by HTTPS only, through their proxy. {}",
             MessageOf(outside)));
  return OkStatus();
}

// A replica's own /dev/shm would hide a state folder, bucket or working folder that lies in the
// machine's.
bool KeepsFilesInSharedMemory(const AttemptSpec& spec) {
  std::error_code error;
  std::set<std::string> folders = {spec.buckets_folder};
  for (const auto& bucket : std::filesystem::directory_iterator(spec.buckets_folder, error)) {
    if (bucket.is_symlink(error)) folders.insert(bucket.path());
  }
  for (const Replica& replica : spec.gang.replicas) folders.insert(replica.working_folder);
  return std::ranges::any_of(folders, [&](const std::string& path) {
    return (std::filesystem::canonical(path, error) / "").string().starts_with("/dev/shm/");
  });
}

Status PlaceWholeGang(const AttemptSpec& spec, Placement& placement) {
  const Gang& gang = spec.gang;
  if (gang.replicas.size() > 1 && !gang.host_network) {
    StatusOr<PrivateNetwork> network = placement.sandbox
                                           ? PrivateNetwork::Create(gang.replicas.size())
                                           : FailedPrecondition("There is no sandbox.");
    if (network.ok()) {
      placement.network = *std::move(network);
    } else {
      placement.notices.push_back(
          Format("This job has no private network, so each replica gets a port on 127.0.0.1 "
                 "instead of a name of its own. {}",
                 MessageOf(network.status())));
    }
  }
  // Replicas on the machine's network may be NCCL peers, which meet by pid and in shared memory.
  if (placement.sandbox && !placement.confined &&
      (placement.network || gang.replicas.size() == 1)) {
    placement.sandbox->own_processes = spec.isolation == Isolation::kMountsAndProcesses;
    placement.sandbox->own_shared_memory = IsFolder("/dev/shm") && !KeepsFilesInSharedMemory(spec);
  }
  if (placement.network && placement.sandbox)
    return PlaceOnPrivateNetwork(spec, *placement.network, *placement.sandbox, placement);
  for (const Replica& replica : gang.replicas) {
    ASSIGN_OR_RETURN(const int port, ReservePort(placement));
    SetAddress(replica, "127.0.0.1", port, placement);
  }
  return gang.own_hostname && placement.sandbox ? GiveOwnHostname(spec, *placement.sandbox)
                                                : OkStatus();
}

// For a member's replicas outside an image. One in an image is confined by its engine.
Status Confine(const AttemptSpec& spec, Placement& placement) {
  if (Status possible = CheckCanConfine(); !possible.ok())
    return spec.gang.confinement.is_trusted ? OkStatus() : possible;
  ASSIGN_OR_RETURN(placement.confined, SharedMountsOf(spec));
  placement.sandbox = {.own_processes = true, .mounted_buckets = placement.mounts.Folders()};
  return OkStatus();
}

// For other replicas outside an image. One in an image has /gcs from its engine.
Status ProvideGcs(const AttemptSpec& spec, Placement& placement) {
  const std::string& buckets = spec.buckets_folder;
  if ((spec.IsLocal() ? spec.isolation : ProbeIsolation(buckets).isolation) != Isolation::kNone) {
    placement.sandbox = {.buckets_folder = buckets, .mounted_buckets = placement.mounts.Folders()};
    return OkStatus();
  }
  if (std::error_code error; std::filesystem::equivalent("/gcs", buckets, error)) return OkStatus();
  placement.notices.push_back(Format(
      "This machine cannot make a sandbox, so there is no /gcs. Paths under it in arguments and "
      "variables now lead to {}; those in code do not. `shunter doctor` says how to mend this.",
      buckets));
  // The path goes into shell scripts too, so one that would need quotes is given another name.
  const bool needs_quotes = ShellQuoted(buckets) != buckets;
  if (needs_quotes && chdir(buckets.c_str()) != 0) return SystemError("Cannot enter {}", buckets);
  placement.gcs_substitute = needs_quotes ? Format("/proc/{}/cwd", getpid()) : buckets;
  return OkStatus();
}

int CpusGiven(const Resources& resources) {
  cpu_set_t allowed{};
  const int count = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  return resources.cpus > 0 ? std::min(resources.cpus, count) : count;
}

}  // namespace

Status ClaimReplicas(const AttemptSpec& spec, const Replica& first, Placement& placement) {
  if (spec.IsLocal()) {
    const std::string path = spec.Folder().Started();
    ASSIGN_OR_RETURN(Fd started, Open(path, O_WRONLY | O_CREAT | O_EXCL));
    struct flock whole_file{.l_type = F_WRLCK};
    if (fcntl(started.Get(), F_SETLK, &whole_file) != 0) return SystemError("Cannot lock {}", path);
    placement.reservations.push_back(std::move(started));
    return OkStatus();
  }
  const bool on_loopback = spec.addressing == Addressing::kLoopback;
  Claim claim{.address = on_loopback ? "127.0.0.1" : spec.own_address, .port = kVertexPort};
  if (claim.address.empty()) claim.address = OwnAddress();
  if (SharesAddress(spec)) {
    ASSIGN_OR_RETURN(claim.port, ReservePort(placement));
  }
  return MakeClaim(spec.Folder(), first.name, claim);
}

Status Place(const AttemptSpec& spec, const Replica& first, Placement& placement) {
  // First, since a private network can cost this process the right to mount.
  placement.mounts.Start(spec);
  for (const auto& [bucket, reason] : placement.mounts.Failures()) {
    placement.notices.push_back(
        Format("/gcs/{0} is empty, so read gs://{0} with a storage client. {1}", bucket, reason));
  }
  if (first.image.empty() && spec.gang.confinement.Applies())
    RETURN_IF_ERROR(Confine(spec, placement));
  if (first.image.empty() && !placement.confined) RETURN_IF_ERROR(ProvideGcs(spec, placement));
  RETURN_IF_ERROR(spec.IsLocal() ? PlaceWholeGang(spec, placement)
                                 : PlaceByClaims(spec, placement));
  RETURN_IF_ERROR(GiveProfilerPorts(spec, first, placement));
  if (placement.relay_listeners.empty()) {
    ASSIGN_OR_RETURN(placement.relay_listeners.emplace_back(), ListenOnLoopback(0));
  }
  placement.values[RelayAddress()] = LocalEndpoint(placement.relay_listeners[0].Get()).Text();
  placement.values[FilesFolder()] = Format("{}/{}.files", spec.Folder().Scratch(), first.name);
  placement.values[CpuCount()] = std::to_string(CpusGiven(first.resources));
  return OkStatus();
}

}  // namespace shunter::node
