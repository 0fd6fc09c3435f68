#include "executor/remote/remote_attempt.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/crypto.h"
#include "base/encoding.h"
#include "base/process.h"
#include "executor/remote/remote_shells.h"
#include "node/agent/claims.h"
#include "node/agent/image_digest.h"
#include "node/supervisor/log_file.h"
#include "node/supervisor/replica_status.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::executor {
namespace {

using remote::Piece;
using supervisor::ReplicaStatus;

remote::Program ProgramAt(const std::string& path) {
  struct stat info{};
  if (stat(path.c_str(), &info) != 0) return {};
  return {.path = path, .size = info.st_size, .modified = NanosOf(info.st_mtim)};
}

std::string OwnGcsfuse() { return FindProgram("gcsfuse", GetEnv("PATH")).value_or(""); }

// The replica's machine is not told which stored secrets the job has read, so they are masked here.
// One may have begun in the last piece, whose unfinished record no reader has taken yet.
Status AppendMasked(const Fd& file, int64_t size, std::string_view bytes, const Strings& secrets) {
  std::string records;
  if (!secrets.empty()) {
    const int64_t length = std::min<int64_t>(size, 2 * supervisor::kLongestLogLine);
    ASSIGN_OR_RETURN(records, ReadAt(file.Get(), size - length, length));
    records.erase(0, records.rfind('\n') + 1);
  }
  lseek(file.Get(), size - std::ssize(records), SEEK_SET);
  records += bytes;
  supervisor::OverwriteSecrets(secrets, records);
  return WriteAll(file.Get(), records);
}

// Returns the file's size. A piece that would leave a gap is not written.
StatusOr<int64_t> WritePiece(const Piece& piece, const std::string& path, bool sync,
                             const Strings& secrets) {
  const std::optional<std::string> data = Base64Decode(piece.data);
  if (!data || piece.offset < 0) return InvalidArgument("{} is garbled.", Quoted(piece.name));
  if (data->empty() && piece.offset == 0) return 0;
  if (piece.replaces) RETURN_IF_ERROR(ReplaceFile(path, *data, Durability::kSurvivesProcess));
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_NONBLOCK));
  ASSIGN_OR_RETURN(const int64_t size, FileSize(file.Get()));
  if (size < piece.offset) return size;
  if (const int64_t known = size - piece.offset; known < std::ssize(*data)) {
    RETURN_IF_ERROR(AppendMasked(file, size, std::string_view(*data).substr(known), secrets));
  }
  if (sync && fdatasync(file.Get()) != 0) return SystemError("Cannot sync {}", path);
  return FileSize(file.Get());
}

bool SaysEnded(const Piece& piece) {
  return piece.name == Piece::kStatus &&
         supervisor::LastStatusIn(Base64Decode(piece.data).value_or("")).phase ==
             ReplicaStatus::Phase::kEnded;
}

}  // namespace

StatusOr<remote::Welcome> RemoteAttempt::Join(const remote::Arrival& arrival) const {
  if (arrival.index < 0 || arrival.index >= std::ssize(spec_.gang.replicas))
    return InvalidArgument("The attempt has no replica {}.", arrival.index);
  remote::Welcome welcome{.replica = spec_.gang.replicas[arrival.index].name,
                          .gcsfuse = ProgramAt(OwnGcsfuse())};
  const std::string mark = folder_.AgentOf(welcome.replica);
  // A link is made whole or not at all.
  if (symlink(arrival.agent.c_str(), mark.c_str()) != 0 && errno != EEXIST)
    return SystemError("Cannot make {}", mark);
  if (std::error_code error; std::filesystem::read_symlink(mark, error) != arrival.agent)
    return Unauthenticated("Another agent runs {}.", welcome.replica);

  RETURN_IF_ERROR(MakeFolders(folder_.ShellsOf(welcome.replica)));
  // gcsfuse makes no buckets.
  const std::string_view bucket = Cut(spec_.gang.kept_folder, "/").first;
  RETURN_IF_ERROR(MakeFolders(JoinPath(spec_.buckets_folder, bucket), ACCESSPERMS));
  for (const std::string& path : {folder_.SpecFile(), folder_.Files(), folder_.BinaryFiles(),
                                  folder_.VariablesOf(welcome.replica)}) {
    ASSIGN_OR_RETURN(welcome.files[path.substr(folder_.Path().size() + 1)], ReadFile(path));
  }
  for (const std::string& folder : spec_.gang.program_folders) {
    for (const std::string& path : PathsIn(folder)) welcome.programs.push_back(ProgramAt(path));
  }
  for (const std::string& folder : spec_.gang.output_folders) {
    for (const std::string& path : PathsIn(folder))
      welcome.sizes[Format("{}{}", Piece::kOutput, BaseName(path))] = ProgramAt(path).size;
  }
  return welcome;
}

StatusOr<std::string> RemoteAttempt::FileOf(const remote::Program& program) const {
  const bool is_listed =
      program.path == OwnGcsfuse() ||
      std::ranges::any_of(spec_.gang.program_folders, [&](const std::string& folder) {
        return std::ranges::count(PathsIn(folder), program.path) > 0;
      });
  if (!is_listed)
    return PermissionDenied("{} is not one of the job's programs.", Quoted(program.path));
  return program.path;
}

Status RemoteAttempt::CheckHasJoined(const std::string& replica) const {
  if (!Contains(replica, "/") && IsLink(folder_.AgentOf(replica))) return OkStatus();
  return InvalidArgument("{} is not a replica that has joined.", Quoted(replica));
}

std::string RemoteAttempt::PathOf(const std::string& replica, std::string_view piece) const {
  const node::Gang& gang = spec_.gang;
  if (piece == Piece::kStatus) return folder_.StatusOf(replica);
  std::string folder;
  if (ConsumePrefix(piece, Piece::kLog)) {
    if (piece.starts_with(Format("{}.{}.", spec_.Id(), replica))) folder = gang.log_folder;
  } else if (ConsumePrefix(piece, Piece::kOutput) && !gang.output_folders.empty()) {
    folder = gang.output_folders.front();
  }
  const bool is_plain = !piece.empty() && !piece.starts_with('.') &&
                        piece.find_first_of({"/\0", 2}) == std::string_view::npos;
  // The folder of a job that was deleted, or of a trial that its search is done with, has gone.
  return is_plain && IsFolder(folder) ? JoinPath(folder, piece) : "";
}

Status RemoteAttempt::StorePieces(const remote::Report& report, remote::Receipt& receipt) const {
  // A replica's output is on the disk before the status that says it ended.
  const bool ends = std::ranges::any_of(report.pieces, SaysEnded);
  // A request that a broken link held up must not undo a later one.
  ASSIGN_OR_RETURN(const ReplicaStatus stored,
                   supervisor::ReadStatus(folder_.StatusOf(report.replica)));
  bool takes_status = stored.phase != ReplicaStatus::Phase::kEnded;
  for (const Piece& piece : report.pieces) {
    const std::string path = PathOf(report.replica, piece.name);
    if (path.empty()) {
      receipt.sizes[piece.name] = INT64_MAX;
    } else if (takes_status || piece.name != Piece::kStatus) {
      const Strings secrets =
          path.ends_with(".log") ? supervisor::WithMasksIn(folder_.Masks(), {}) : Strings();
      ASSIGN_OR_RETURN(receipt.sizes[piece.name], WritePiece(piece, path, ends, secrets));
      takes_status = takes_status && receipt.sizes[piece.name] >= piece.offset;
    }
  }
  return OkStatus();
}

StatusOr<remote::Receipt> RemoteAttempt::Store(const remote::Report& report) const {
  RETURN_IF_ERROR(CheckHasJoined(report.replica));
  if (report.kill_time != 0)
    RETURN_IF_ERROR(supervisor::RequestStop(folder_.Stop(), report.kill_time));
  if (const auto [address, port] = Cut(report.claim, " ");
      !port.empty() && !Exists(folder_.ClaimOf(report.replica))) {
    const Status claimed = node::MakeClaim(
        folder_, report.replica,
        {.address = std::string(address), .port = static_cast<int>(ParseInt(port).value_or(0))});
    if (!absl::IsAlreadyExists(claimed)) RETURN_IF_ERROR(claimed);
  }
  remote::Receipt receipt;
  RETURN_IF_ERROR(StorePrinted(folder_.ShellsOf(report.replica), report, receipt));
  RETURN_IF_ERROR(StorePieces(report, receipt));
  return receipt;
}

// As supervisor::StopRules has it: a reducer waits for all workers, and any other for the primary.
Strings RemoteAttempt::PeersAwaitedBy(const std::string& replica) const {
  const std::vector<node::Replica>& gang = spec_.gang.replicas;
  const auto own = std::ranges::find(gang, replica, &node::Replica::name);
  Strings peers;
  if (own == gang.begin() || own == gang.end()) return peers;
  for (const node::Replica& peer : gang) {
    if (&peer == gang.data() || (own->serves_others && !peer.serves_others))
      peers.push_back(peer.name);
  }
  return peers;
}

StringMap RemoteAttempt::AllClaims() const {
  const Strings arrived = node::ClaimedReplicas(folder_).value_or(Strings());
  StringMap claims;
  if (arrived.size() != spec_.gang.replicas.size()) return claims;
  for (const std::string& name : arrived) {
    const StatusOr<std::string> claim = ReadFile(folder_.ClaimOf(name));
    if (!claim.ok()) return {};
    claims[name] = *claim;
  }
  return claims;
}

StatusOr<remote::News> RemoteAttempt::AwaitNews(const remote::Inquiry& inquiry) const {
  RETURN_IF_ERROR(CheckHasJoined(inquiry.replica));
  const Strings peers = PeersAwaitedBy(inquiry.replica);
  const Nanos deadline = SteadyNanos() + std::min(inquiry.wait, remote::kLongestWait);
  remote::News news;
  for (Nanos pause = kMillisecond;; pause += pause / 8) {
    if (inquiry.wants_claims) news.claims = AllClaims();
    // After the claims: the service claims replicas only after it has said stop.
    news.kill_time = supervisor::RequestedKillTime(folder_.Stop()).value_or(0);
    for (const std::string& peer : peers) {
      if (news.statuses.contains(peer)) continue;
      const std::string text = ReadFile(folder_.StatusOf(peer)).value_or("");
      // Until all have ended, one more does not matter.
      if (supervisor::LastStatusIn(text).phase != ReplicaStatus::Phase::kEnded) break;
      news.statuses[peer] = text;
    }
    news.image_digest = node::ReportedImageDigest(folder_, inquiry.replica);
    news.shells = TakeTyped(folder_.ShellsOf(inquiry.replica), inquiry);
    news.version.clear();
    news.version = Sha256(DumpJson(news));
    if (news.version != inquiry.last_version || SteadyNanos() >= deadline || !IsLive()) return news;
    pause = std::min(pause, (news.shells.empty() ? 100 : 10) * kMillisecond);
    SleepFor(pause);
  }
}

}  // namespace shunter::executor
