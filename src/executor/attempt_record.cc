#include "executor/attempt_record.h"

#include <algorithm>

#include "node/agent/claims.h"
#include "node/supervisor/stop_rules.h"

namespace shunter::executor {
namespace {

using supervisor::Exit;
using supervisor::ReplicaStatus;

// Slurm names a job's end only after its KillWait, which is 30 s at most sites.
constexpr Nanos kLongestWaitForExplanation = kMinute;
constexpr Nanos kLongestSave = kHour;

}  // namespace

node::AttemptSpec Site::NewSpec(const AttemptId& id, const node::Gang& gang) const {
  node::AttemptSpec spec = common;
  spec.path = FolderOf(id).Path();
  spec.create_time = NowNanos();
  spec.gang = gang;
  return spec;
}

AttemptRecord::AttemptRecord(node::AttemptSpec spec, const Site& site, bool doubts_exits)
    : spec_(std::move(spec)),
      folder_(spec_.Folder()),
      doubts_exits_(doubts_exits),
      entries_(spec_.gang.replicas.size()),
      kill_time_(supervisor::RequestedKillTime(folder_.Stop()).value_or(kNever)) {
  const Strings verdicts = ListFolder(folder_.Verdicts()).value_or(Strings());
  Status damage;
  for (size_t index = 0; index < entries_.size(); ++index) {
    const std::string& name = spec_.gang.replicas[index].name;
    if (!std::ranges::binary_search(verdicts, name)) continue;
    entries_[index].status =
        supervisor::ReadStatus(folder_.VerdictOf(name)).value_or(ReplicaStatus());
    if (!entries_[index].HasEnded()) damage.Update(node::DamagedFile(folder_.VerdictOf(name)));
  }
  if (!damage.ok()) LogIfError(EndAll(Refused(MessageOf(damage))));
  on_status_ = site.watcher->OnFileChange(
      folder_.Statuses(), [this, on_change = site.on_change](std::string_view replica) {
        const MutexLock lock(mutex_);
        changed_.emplace(replica);
        on_change(spec_.Id());
      });
}

Observation AttemptRecord::Observed() const {
  Observation observation{.absent = false};
  for (size_t index = 0; index < entries_.size(); ++index) {
    observation.replicas.push_back(
        {.name = spec_.gang.replicas[index].name, .status = entries_[index].status});
  }
  return observation;
}

Status AttemptRecord::RefreshChanged(bool poll) {
  MutexLock lock(mutex_);
  const auto changed = std::exchange(changed_, {});
  lock.Unlock();
  if (changed.contains("") || (poll && SteadyNanos() - read_at_ >= kSecond)) return Refresh();
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (!entries_[index].HasEnded() && changed.contains(spec_.gang.replicas[index].name))
      RETURN_IF_ERROR(Read(index));
  }
  return OkStatus();
}

Status AttemptRecord::Refresh() {
  read_at_ = SteadyNanos();
  if (HasEnded()) return OkStatus();
  // Listed, not looked up, for NFS's sake: see ClaimedReplicas().
  const StatusOr<Strings> written = ListFolder(folder_.Statuses());
  if (absl::IsNotFound(written.status()) && IsFolder(ParentOf(folder_.Path())))
    return EndAll(Lost("Its folder was removed."));
  RETURN_IF_ERROR(written.status());
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (!entries_[index].HasEnded() &&
        std::ranges::binary_search(*written, spec_.gang.replicas[index].name)) {
      RETURN_IF_ERROR(Read(index));
    }
  }
  return OkStatus();
}

Status AttemptRecord::Read(size_t index) {
  Entry& entry = entries_[index];
  ASSIGN_OR_RETURN(entry.status,
                   supervisor::ReadStatus(folder_.StatusOf(spec_.gang.replicas[index].name)));
  if (spec_.IsLocal() || !entry.HasEnded() || entry.status.stopped) return OkStatus();
  if (!doubts_exits_ && entry.status.exit.cause != Exit::Cause::kLost) return OkStatus();
  // Preemption calls for another attempt and `scancel` does not, and a replica cannot tell which.
  if (entry.unexplained_since == 0) entry.unexplained_since = NowNanos();
  if (NowNanos() - entry.unexplained_since > kLongestWaitForExplanation)
    return End(index, entry.status.exit);
  entry.status.phase = ReplicaStatus::Phase::kRunning;
  return OkStatus();
}

Status AttemptRecord::Absorb(const EngineStatus& engine_status) {
  if (!engine_status.news.empty() && !HasStarted())
    Tell(supervisor::LogStream::kProgress, engine_status.news);
  if (!engine_status.warning.empty()) Tell(supervisor::LogStream::kWarning, engine_status.warning);
  if (!engine_status.whole && engine_status.ended.empty()) return OkStatus();
  // After the survey: whatever a replica wrote before it went is then there to read.
  RETURN_IF_ERROR(Refresh());
  if (engine_status.whole && !engine_status.signalled) TrustExits(kNever);
  for (size_t index = 0; index < entries_.size(); ++index) {
    const auto own = engine_status.ended.find(spec_.gang.replicas[index].name);
    if (own != engine_status.ended.end() && !entries_[index].HasEnded())
      RETURN_IF_ERROR(End(index, own->second));
  }
  return engine_status.whole ? EndAll(*engine_status.whole, engine_status.stopped) : OkStatus();
}

void AttemptRecord::TrustExits(Nanos time) {
  for (Entry& entry : entries_) {
    if (entry.unexplained_since == 0 || entry.unexplained_since > time ||
        entry.status.exit.cause == Exit::Cause::kLost)
      continue;
    entry.status.phase = ReplicaStatus::Phase::kEnded;
    entry.unexplained_since = 0;
  }
}

Status AttemptRecord::SayStop(Nanos grace) {
  if (kill_time_ != kNever) return OkStatus();
  const Nanos kill_time = NowNanos() + grace;
  RETURN_IF_ERROR(supervisor::RequestStop(folder_.Stop(), kill_time));
  kill_time_ = kill_time;
  return OkStatus();
}

Status AttemptRecord::EndAll(const Exit& exit, bool stopped) {
  // An agent that is given up for lost, or that comes late, must not go on.
  SayStop(/*grace=*/0).IgnoreError();
  Status status;
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (!entries_[index].HasEnded()) status.Update(End(index, exit, stopped));
  }
  return status;
}

Status AttemptRecord::Stop(Nanos grace) {
  RETURN_IF_ERROR(SayStop(grace));
  for (size_t index = 0; index < entries_.size(); ++index) {
    if (entries_[index].HasEnded() || entries_[index].status.start_time != 0) continue;
    const std::string& name = spec_.gang.replicas[index].name;
    if (!Exists(folder_.ClaimOf(name))) node::MakeClaim(folder_, name, {}).IgnoreError();
    // Read back, since it may be from a service that crashed here.
    if (const StatusOr<node::Claim> claim = node::ReadClaim(folder_, name);
        claim.ok() && claim->address.empty())
      RETURN_IF_ERROR(End(index, {.cause = Exit::Cause::kWithdrawn}, /*stopped=*/true));
  }
  return OkStatus();
}

Status AttemptRecord::End(size_t index, const Exit& exit, bool stopped) {
  Entry& entry = entries_[index];
  entry.status.phase = ReplicaStatus::Phase::kEnded;
  entry.status.exit = exit;
  entry.status.stopped = stopped;
  if (entry.status.end_time == 0) entry.status.end_time = NowNanos();
  entry.unexplained_since = 0;
  const Status written =
      supervisor::AppendStatus(folder_.VerdictOf(spec_.gang.replicas[index].name), entry.status);
  return UnlessNotFound(written);
}

bool AttemptRecord::HasEnded() const { return std::ranges::all_of(entries_, &Entry::HasEnded); }

bool AttemptRecord::HasStarted() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.status.start_time != 0; });
}

bool AttemptRecord::AwaitsExplanation() const {
  return std::ranges::any_of(entries_,
                             [](const Entry& entry) { return entry.unexplained_since != 0; });
}

Nanos AttemptRecord::KillTime() const {
  const bool saving = std::ranges::any_of(entries_, [](const Entry& entry) {
    return entry.status.end_time != 0 && !entry.HasEnded() && entry.unexplained_since == 0;
  });
  return saving && kill_time_ != kNever ? kill_time_ + kLongestSave : kill_time_;
}

void AttemptRecord::Tell(supervisor::LogStream stream, std::string_view text) {
  if (!told_.emplace(text).second) return;
  StatusOr<supervisor::LogWriter> log = supervisor::LogWriter::Open(spec_.LogOf("engine"));
  // A job that has ended may be deleted, log and all.
  if (log.ok()) LogIfError(log->Write(stream, text));
}

void AttemptRecord::Forget(std::string_view text) { told_.erase(std::string(text)); }

supervisor::Exit DamageIn(const std::string& file) {
  return {.cause = supervisor::Exit::Cause::kRefused, .detail = MessageOf(node::DamagedFile(file))};
}

Observation ObserveWithoutSpec(const node::AttemptFolder& folder, const supervisor::Exit& exit,
                               bool running) {
  using Phase = supervisor::ReplicaStatus::Phase;
  const Strings names = ListFolder(folder.Statuses()).value_or(Strings());
  ReplicaObservation replica{.name = names.empty() ? folder.Id() : names.front()};
  if (!running) replica.status = {.phase = Phase::kEnded, .end_time = NowNanos(), .exit = exit};
  return {.absent = false, .replicas = {std::move(replica)}};
}

}  // namespace shunter::executor
