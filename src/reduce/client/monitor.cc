#include "reduce/client/monitor.h"

#include <algorithm>

#include "reduce/client/blame.h"

namespace shunter::reduce {
namespace {

constexpr Nanos kTick = 100 * kMillisecond;
// A rank that exits the moment it has its sums does the others no harm: theirs are on the way. So
// after a failure operations get this long without progress, and this long in all.
constexpr Nanos kIdleGrace = 500 * kMillisecond;
constexpr Nanos kLongestGrace = 2 * kSecond;
// For the news that would explain a broken link, or complete a disagreement.
constexpr Nanos kTimeForNews = kSecond;

Json ToJson(const Ledger::Standing& standing) {
  Json note = {{"started", standing.started}};
  if (const std::optional<Signature>& oldest = standing.oldest) {
    note["oldest"] = {{"sequence", oldest->sequence},
                      {"count", oldest->count},
                      {"type", static_cast<int>(oldest->type)},
                      {"op", static_cast<int>(oldest->op)},
                      {"collective", static_cast<int>(oldest->collective)}};
  }
  return note;
}

Ledger::Standing StandingIn(const Json& note) {
  Ledger::Standing standing{.started = static_cast<uint64_t>(JsonInt(note, "started"))};
  if (const Json& oldest = JsonField(note, "oldest"); oldest.is_object()) {
    standing.oldest = {.sequence = static_cast<uint64_t>(JsonInt(oldest, "sequence")),
                       .count = static_cast<uint64_t>(JsonInt(oldest, "count")),
                       .type = static_cast<Type>(JsonInt(oldest, "type")),
                       .op = static_cast<Operator>(JsonInt(oldest, "op")),
                       .collective = static_cast<Collective>(JsonInt(oldest, "collective"))};
  }
  return standing;
}

}  // namespace

Monitor::Monitor(Loop& loop, const Settings& settings, Ledger& ledger, Hooks hooks)
    : Task(loop),
      settings_(settings),
      ledger_(ledger),
      hooks_(std::move(hooks)),
      beat_interval_(std::min(kSecond, settings.silence / 8)) {
  for (uint32_t rank = 0; rank < settings.size; ++rank)
    peers_.push_back(
        {.name = RanksNamed({rank}), .heard = rank == settings.rank ? kNever : last_tick_});
  Schedule();
}

void Monitor::Attach(uint32_t rank, Fd connection) {
  Peer& peer = peers_.at(rank);
  if (peer.notes) return;
  peer.notes = std::make_unique<Notes>(*this, std::move(connection));
  peer.heard = SteadyNanos();
  if (failure_) peer.notes->Send({{"failed", *failure_}});
}

bool Monitor::HasAllRanks() const {
  const auto attached = [](const Peer& peer) { return peer.notes != nullptr; };
  return std::ranges::count_if(peers_, attached) + 1 == settings_.size;
}

void Monitor::Run() {
  // All that was said is heard before anyone's absence is judged.
  for (Peer& peer : peers_) Hear(peer);
  for (const Peer& peer : peers_) {
    if (peer.notes && peer.notes->Ended() && !peer.left_after && !failure_)
      Fail(Format("Lost {}: its process ended, or its connection was cut.", peer.name));
  }
  if (finished_) return;
  if (const Nanos now = SteadyNanos(); now >= last_tick_ + kTick) Tick(now);
  ScheduleAt(last_tick_ + kTick);
}

void Monitor::Hear(Peer& peer) {
  if (!peer.notes) return;
  peer.notes->Flush();
  std::vector<Json> notes;
  if (peer.notes->Receive(notes)) peer.heard = SteadyNanos();
  for (const Json& note : notes) {
    if (note.contains("started")) peer.standing = StandingIn(note);
    if (note.contains("left")) peer.left_after = JsonInt(note, "left");
    if (note.contains("failed")) Fail(JsonString(note, "failed"));
  }
}

void Monitor::Tick(Nanos now) {
  // Time in which this process did not run, as when a whole job is suspended, is nobody's fault.
  if (const Nanos gap = now - std::exchange(last_tick_, now); gap > beat_interval_ + 2 * kTick) {
    for (Peer& peer : peers_) {
      if (peer.heard != kNever) peer.heard = std::min(now, peer.heard + gap);
    }
    for (Nanos* time : {&last_progress_, &last_excuse_}) *time = std::min(now, *time + gap);
  }
  const Traffic traffic = hooks_.traffic();
  TrackProgress(traffic, now);
  const bool newly_stuck = standing_.oldest && last_progress_ < now && last_beat_ <= last_progress_;
  if (newly_stuck || now >= last_beat_ + beat_interval_) Beat();

  if (!failure_) {
    if (const std::string reason = Diagnose(traffic, now); !reason.empty()) Fail(reason);
  }
  if (failure_ && (now >= std::max(last_progress_, failed_at_) + kIdleGrace ||
                   now >= failed_at_ + kLongestGrace)) {
    finished_ = true;
    hooks_.abort(*failure_);
  }
}

void Monitor::TrackProgress(const Traffic& traffic, Nanos now) {
  const Ledger::Standing before = std::exchange(standing_, ledger_.Look());
  const bool moved = std::exchange(bytes_moved_, traffic.bytes_moved) != traffic.bytes_moved;
  if (moved || !standing_.oldest || standing_.oldest != before.oldest) last_progress_ = now;
}

void Monitor::Beat() {
  last_beat_ = last_tick_;
  TellRanks(ToJson(standing_));
}

void Monitor::TellRanks(const Json& note) {
  for (const Peer& peer : peers_) {
    if (peer.notes) peer.notes->Send(note);
  }
}

std::string Monitor::Diagnose(const Traffic& traffic, Nanos now) {
  if (std::string silence = Silence(settings_.silence, now); !silence.empty()) return silence;
  if (!traffic.garbled.empty()) return GarbledBy(traffic.garbled);
  if (!standing_.oldest) return "";
  const Signature own = *standing_.oldest;
  for (const Peer& peer : peers_) {
    if (peer.left_after && *peer.left_after <= own.sequence) {
      return Format("Lost {}: it left the group before {}.", peer.name,
                    OperationNamed(own.sequence));
    }
  }
  const bool out_of_patience = now >= last_progress_ + kTimeForNews;
  if (std::string mismatch = Mismatch(own, out_of_patience); !mismatch.empty()) return mismatch;
  if (out_of_patience && !traffic.broken.empty()) {
    return Format("The connection from rank {} to {} was cut.", settings_.rank,
                  Listed(traffic.broken));
  }
  return Stall(own, traffic, now);
}

std::string Monitor::Silence(Nanos limit, Nanos now) const {
  Strings quiet;
  bool overdue = false;
  for (const Peer& peer : peers_) {
    if (peer.left_after) continue;
    overdue = overdue || now - limit >= peer.heard;
    // Those that fell silent at the same moment were last heard up to a beat apart.
    if (now - std::max(limit - 2 * beat_interval_, limit / 2) >= peer.heard)
      quiet.push_back(peer.name);
  }
  if (!overdue) return "";
  return Format("Lost {}: silent for {}, so hung, stopped or cut off from rank {}.", Listed(quiet),
                FormatDuration(limit), settings_.rank);
}

// An operation that ranks disagree on finishes nowhere, so in time it is every rank's oldest.
std::string Monitor::Mismatch(const Signature& own, bool out_of_patience) const {
  std::map<uint32_t, std::string> views = {{settings_.rank, Describe(own)}};
  for (uint32_t rank = 0; rank < settings_.size; ++rank) {
    const std::optional<Signature>& other = peers_[rank].standing.oldest;
    if (other && other->sequence == own.sequence) views[rank] = Describe(*other);
  }
  const std::string camps = Disagreement(views);
  if (camps.empty() || (views.size() < settings_.size && !out_of_patience)) return "";
  return Format("The ranks disagree on {}: {}.", OperationNamed(own.sequence), camps);
}

std::string Monitor::Stall(const Signature& own, const Traffic& traffic, Nanos now) {
  std::vector<uint32_t> late;
  for (uint32_t rank = 0; rank < settings_.size; ++rank) {
    if (rank != settings_.rank && peers_[rank].standing.started <= own.sequence)
      late.push_back(rank);
  }
  // A rank that waits for no connection waits for its leader or for a new plan, and those are
  // watched by the leader.
  if (!late.empty() || traffic.awaited.empty()) last_excuse_ = now;
  const Nanos since = late.empty() ? std::max(last_progress_, last_excuse_) : last_progress_;
  if (now < since + (late.empty() ? settings_.silence : settings_.timeout)) return "";

  if (std::string silence = Silence(settings_.silence / 2, now); !silence.empty()) return silence;
  if (!late.empty()) {
    return Format("The group waited {} for {} to start {}, {}.", FormatDuration(settings_.timeout),
                  RanksNamed(late), OperationNamed(own.sequence), Describe(own));
  }
  return Format(
      "Nothing has moved between rank {} and {} for {}, though all ranks have started {}.",
      settings_.rank, Listed(traffic.awaited), FormatDuration(settings_.silence),
      OperationNamed(own.sequence));
}

void Monitor::Fail(const std::string& reason) {
  if (failure_) return;
  failure_ = reason;
  failed_at_ = SteadyNanos();
  // Told first: this process may exit as soon as the ledger refuses an operation.
  TellRanks({{"failed", reason}});
  ledger_.Fail(reason);
}

void Monitor::Leave() {
  const Ledger::Standing standing = ledger_.Look();
  TellRanks({{"left", standing.oldest ? standing.oldest->sequence : standing.started}});
  finished_ = true;
  failure_ = failure_.value_or("The group was closed.");
  ledger_.Fail(*failure_);
  hooks_.abort(*failure_);
}

}  // namespace shunter::reduce
