#include "node/remote/bucket_mount.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/stat.h>

#include <csignal>

#include "base/process.h"
#include "net/acceptor.h"
#include "net/parcel.h"
#include "net/socket.h"
#include "net/tunnel.h"
#include "node/remote/remote_agent.h"

namespace shunter::remote {
namespace {

constexpr Nanos kLongestMount = kMinute;

// gcsfuse gives up on a proxy that is slow to answer, but not on a server. So the tunnel is granted
// at once, and then waits for the service for as long as it takes.
void HoldTunnel(const Endpoint& service, const Fd& client) {
  const StatusOr<Endpoint> target = ReadConnectRequest(client.Get());
  if (!target.ok() || !IsGoogleApiHost(target->host))
    return RefuseConnection(client.Get(), 403, "This proxy leads only to the service.");
  if (!AcceptConnectRequest(client.Get()).ok()) return;
  for (;; SleepFor(200 * kMillisecond)) {
    const StatusOr<Fd> far = ConnectTcp(service);
    if (!far.ok() || !RequestTunnel(far->Get(), *target).ok()) continue;
    // gcsfuse repeats a part of an upload only within 32 seconds of its start, so a connection that
    // has died in silence must be given up before that.
    SetSocketOption(far->Get(), IPPROTO_TCP, TCP_USER_TIMEOUT, 15'000);
    SetSocketOption(far->Get(), SOL_SOCKET, SO_KEEPALIVE);
    SetSocketOption(far->Get(), IPPROTO_TCP, TCP_KEEPIDLE, 5);
    SetSocketOption(far->Get(), IPPROTO_TCP, TCP_KEEPINTVL, 5);
    return CopyBothWays(client.Get(), far->Get());
  }
}

// Returns the proxy's URL.
StatusOr<std::string> StartHoldingProxy(const Ticket& ticket) {
  constexpr size_t kMaxConnections = 512;
  std::vector<Fd> listeners;
  ASSIGN_OR_RETURN(listeners.emplace_back(), ListenOnLoopback(0));
  std::string url = "http://" + LocalEndpoint(listeners[0].Get()).Text();
  const Endpoint service = Endpoint::Parse(ticket.address).value_or(Endpoint());
  AcceptInBackground(std::move(listeners), kMaxConnections,
                     [service](const Fd& client) { HoldTunnel(service, client); });
  return url;
}

StatusOr<StringMap> GcsfuseVariables(const node::AttemptSpec& spec, const Ticket& ticket,
                                     const std::string& folder) {
  ASSIGN_OR_RETURN(const std::string list, ReadFile(spec.Folder().Files()));
  ASSIGN_OR_RETURN(const StringMap files, ParseJsonAs<StringMap>(list));
  const std::string credentials = folder + "/credentials.json";
  const std::string authority = folder + "/authority.pem";
  RETURN_IF_ERROR(WriteFile(credentials, Lookup(files, BaseName(credentials))));
  RETURN_IF_ERROR(WriteFile(authority, ticket.authority_pem));
  ASSIGN_OR_RETURN(const std::string proxy, StartHoldingProxy(ticket));
  return StringMap{{"PATH", GetEnv("PATH")},
                   {"HOME", folder},
                   {"HTTPS_PROXY", proxy},
                   {"SSL_CERT_FILE", authority},
                   {"SSL_CERT_DIR", folder},
                   {"GOOGLE_APPLICATION_CREDENTIALS", credentials},
                   // A closed port, so that it does not ask a cloud's metadata address.
                   {"GCE_METADATA_HOST", "127.0.0.1:9"}};
}

// Returns /dev/fuse, mounted at /gcs of this container.
StatusOr<Fd> AskMounter(const std::string& socket_path) {
  StatusOr<Fd> mounter = ConnectToPath(socket_path);
  for (const Nanos deadline = SteadyNanos() + kLongestMount;
       !mounter.ok() && SteadyNanos() < deadline; mounter = ConnectToPath(socket_path))
    SleepFor(20 * kMillisecond);
  ASSIGN_OR_RETURN(const Fd space, Open("/proc/self/ns/mnt", O_RDONLY));
  if (mounter.ok() && Parcel().Send(mounter->Get(), space.Get())) {
    Fd device(Parcel().Receive(mounter->Get()));
    if (device.IsOpen()) return device;
  }
  return FailedPrecondition(
      "The pod's container `gcs` did not mount /gcs. It must be privileged, and the node needs "
      "/dev/fuse. {}",
      mounter.ok() ? ReadToEnd(mounter->Get()).value_or("") : MessageOf(mounter.status()));
}

bool IsMounted(const std::string& folder) {
  struct stat own{};
  struct stat above{};
  return stat(folder.c_str(), &own) == 0 && stat((folder + "/..").c_str(), &above) == 0 &&
         own.st_dev != above.st_dev;
}

std::string MessageIn(const std::string& line) {
  const StatusOr<Json> entry = ParseJsonObject(line);
  return entry.ok() ? JsonString(*entry, "message") : line;
}

}  // namespace

Status BucketMount::Start(const std::string& gcsfuse, const node::AttemptSpec& spec,
                          const Ticket& ticket, const MachineFolder& machine) {
  const std::string folder = machine.Own() + "/gcsfuse";
  RETURN_IF_ERROR(MakeFolders(folder));
  log_file_ = folder + "/log";
  ASSIGN_OR_RETURN(const Fd log, Open(log_file_, O_WRONLY | O_CREAT | O_APPEND));
  Fd device;
  if (spec.buckets_folder != machine.MountPoint()) {
    ASSIGN_OR_RETURN(device, AskMounter(JoinPath(machine.Root(), kMounterSocket)));
  }
  SpawnOptions options{.command = TiedToParent(
                           spec.program, SIGKILL,
                           {gcsfuse, "--foreground", "--implicit-dirs", "--temp-dir=" + folder,
                            "--log-severity=error",
                            // Scripts run, and checkpoints' folders are renamed.
                            "--file-mode=755", "--rename-dir-limit=1000000",
                            // Replicas wait for each other's files.
                            "--metadata-cache-ttl-secs=1", "--metadata-cache-negative-ttl-secs=0",
                            // An upload can then be repeated, however late.
                            "--enable-streaming-writes=false", "--chunk-transfer-timeout-secs=0",
                            "--max-retry-sleep=1s", "--enable-hns=false",
                            device.IsOpen() ? "/dev/fd/3" : spec.buckets_folder}),
                       .fds = {-1, log.Get(), log.Get(), device.Get()},
                       .new_session = true};
  ASSIGN_OR_RETURN(options.environment, GcsfuseVariables(spec, ticket, folder));
  ASSIGN_OR_RETURN(const pid_t pid, Spawn(options));
  device.Close();
  ASSIGN_OR_RETURN(process_, OpenPidFd(pid));
  const Nanos deadline = SteadyNanos() + kLongestMount;
  while (!IsMounted(spec.buckets_folder)) {
    if (!WaitUntilReadable(process_.Get(), NowNanos() + (2 * kMillisecond)) &&
        SteadyNanos() < deadline)
      continue;
    const Strings lines = Split(Trim(ReadFile(log_file_).value_or("")), '\n');
    return FailedPrecondition(
        "gcsfuse cannot mount /gcs on this machine, which needs /dev/fuse, fusermount3, and "
        "gcsfuse 3 or later. {}",
        MessageIn(lines.back()));
  }
  return OkStatus();
}

void BucketMount::Kill() const {
  if (process_.IsOpen()) SignalPidFd(process_, SIGKILL);
}

Status BucketMount::CheckUploads() const {
  if (!process_.IsOpen()) return OkStatus();
  if (WaitUntilReadable(process_.Get(), 0))
    return DataLoss("gcsfuse ended while the job ran, so files in /gcs may be missing.");
  return CheckGcsfuseLog(ReadFile(log_file_).value_or(""));
}

Status CheckGcsfuseLog(std::string_view log) {
  for (const std::string& line : Split(log, '\n')) {
    const std::string message = MessageIn(line);
    // A stale file is one that somebody else has replaced or deleted, and the later change stands.
    if ((message.starts_with("FlushFile: ") || message.starts_with("SyncFile: ")) &&
        !Contains(message, "stale"))
      return DataLoss("A file that it wrote to /gcs did not reach the service. {}", message);
  }
  return OkStatus();
}

}  // namespace shunter::remote
