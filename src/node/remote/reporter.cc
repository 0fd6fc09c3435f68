#include "node/remote/reporter.h"

#include <algorithm>

#include "base/encoding.h"
#include "node/remote/letters.h"
#include "node/supervisor/replica_status.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::remote {
namespace {

// In base64 a report stays within the service's limit on a request.
constexpr size_t kBytesInReport = size_t{2} << 20U;
constexpr size_t kBytesForShells = kBytesInReport / 4;

// Empty if there is none to send.
std::string StatusText(const std::string& file, bool final) {
  const StatusOr<supervisor::ReplicaStatus> status = supervisor::ReadStatus(file);
  if (!status.ok() || (status->phase == supervisor::ReplicaStatus::Phase::kEnded && !final))
    return "";
  const bool is_blank = status->phase == supervisor::ReplicaStatus::Phase::kPending;
  return is_blank ? "" : supervisor::StatusLine(*status);
}

}  // namespace

StatusOr<Reporter::Outcome> Reporter::SendChanges(bool final) {
  // First, so that the files hold all that came before it.
  const std::string status = StatusText(folder_.StatusOf(replica_), final);
  constexpr size_t kLongestClaim = 256;
  Report report{.replica = replica_,
                .claim = ReadFile(folder_.ClaimOf(replica_), kLongestClaim).value_or(""),
                .kill_time = supervisor::RequestedKillTime(folder_.Stop()).value_or(0),
                .has_terminal = Exists(supervisor::TerminalMarkIn(folder_.ShellsOf(replica_)))};
  const std::string state = DumpJson(report) + status;
  size_t budget = kBytesInReport;
  AddShells(report, budget);
  const bool fits = AddFiles(report, budget);
  const bool has_bytes =
      std::ranges::any_of(report.pieces, [](const Piece& piece) { return !piece.data.empty(); });
  if (state == confirmed_state_ && !has_bytes && report.printed.empty())
    return Outcome::kNothingNew;
  // A running replica's status need not wait for its log, which may never be caught up with.
  const bool has_status = !status.empty() && (fits || !final);
  if (has_status && state != confirmed_state_) {
    report.pieces.push_back(
        {.name = std::string(Piece::kStatus), .data = Base64Encode(status), .replaces = true});
  }
  ASSIGN_OR_RETURN(Receipt receipt, link_.Ask<Receipt>("report", report));
  const bool intact = Confirm(report, std::move(receipt));
  confirmed_state_ = intact && (has_status || status.empty()) ? state : "";
  return fits && intact ? Outcome::kSent : Outcome::kMoreToSend;
}

void Reporter::AddShells(Report& report, size_t& budget) {
  const std::string shells = folder_.ShellsOf(replica_);
  std::map<std::string, int64_t> open;
  for (const std::string& name : ListFolder(shells).value_or(Strings())) {
    if (name.starts_with('.')) continue;
    const supervisor::Mailbox mailbox = supervisor::ShellFolder(JoinPath(shells, name)).FromShell();
    open[name] = printed_through_[name];
    // Letters stay until the client has read them, which is how it holds the shell back.
    if (PathsIn(mailbox.Path()).empty() || budget < kBytesInReport - kBytesForShells) continue;
    Letters& letters = report.printed[name] = LettersAfter(mailbox, open[name], kBytesForShells);
    for (const NumberedLetter& letter : letters) budget -= std::min(budget, letter.data.size());
  }
  printed_through_ = std::move(open);
}

bool Reporter::AddFiles(Report& report, size_t& budget) {
  // The log comes last, since it is the one that may use the whole budget.
  std::vector<std::pair<std::string_view, std::string>> folders;
  for (const std::string& folder : spec_.gang.output_folders)
    folders.emplace_back(Piece::kOutput, folder);
  folders.emplace_back(Piece::kLog, spec_.gang.log_folder);
  bool fits = true;
  for (const auto& [kind, folder] : folders) {
    for (const std::string& path : PathsIn(folder)) {
      const std::string name = Format("{}{}", kind, BaseName(path));
      if (!IsUtf8(name)) continue;
      SentFile& file = files_.try_emplace(name, name, path, earlier_sizes_[name]).first->second;
      report.pieces.push_back(file.Next(budget));
      fits = fits && file.IsCaughtUp();
    }
  }
  return fits;
}

bool Reporter::Confirm(const Report& report, Receipt receipt) {
  for (const auto& [name, letters] : report.printed) {
    int64_t& through = printed_through_[name];
    if (!letters.empty()) through = letters.back().number;
    const int64_t unread = receipt.first_unread[name];
    RemoveLettersThrough(
        supervisor::ShellFolder(JoinPath(folder_.ShellsOf(replica_), name)).FromShell(),
        unread == 0 ? through : unread - 1);
  }
  bool intact = true;
  for (const auto& [name, size] : receipt.sizes) {
    if (const auto file = files_.find(name); file != files_.end())
      intact = file->second.Confirm(size) && intact;
  }
  return intact;
}

}  // namespace shunter::remote
