#include "reduce/client/window.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "reduce/wire.h"

namespace shunter::reduce {
namespace {

// Beyond the round trip: the time for both ends to be scheduled, and for the slowest rank's chunk.
constexpr Nanos kSlack = 4 * kMillisecond;
// In bytes a second. From here on the processor counts as much as the wire, so the slack grows with
// the rate until it holds a few of the largest chunks.
constexpr double kFastLink = 20e6;
constexpr uint64_t kMaxWindow = uint64_t{32} << 20U;
// What one ordinary Ethernet packet holds, so that small chunks waste none.
constexpr uint64_t kPacket = 22 * kUnit;
// In packets. Smaller chunks cost too much processor, and larger ones save no more.
constexpr uint64_t kLeastChunk = 4;
constexpr uint64_t kMaxChunk = 256;
// A window's worth can arrive at once after a pause, so a sample must span several.
constexpr uint64_t kWindowsInSample = 4;
// A long path is hard to measure, and its window has little to spare. So it follows the traffic.
constexpr double kMostOverPlan = 2;
// A lone loss is more often a packet that was overtaken than a full queue.
constexpr int kLossesInASecond = 3;
constexpr Nanos kTimeCrowded = 30 * kSecond;

}  // namespace

void Crowding::NoteLoss(Nanos now) {
  if (now > first_loss_ + kSecond) {
    first_loss_ = now;
    losses_ = 0;
  }
  if (++losses_ >= kLossesInASecond) crowded_until_ = now + kTimeCrowded;
}

// Never less than a chunk, so a link needs no other to wake it.
uint64_t Window::Bytes(int64_t lead) const {
  const auto usual = static_cast<int64_t>(bytes_);
  const auto chunk = static_cast<int64_t>(chunk_);
  return std::clamp(usual - lead / chunk * chunk, chunk, 2 * usual);
}

// No sum comes back until a chunk is in from every rank, so a shard of one chunk would go out and
// come back in turn. It is cut finer, as far as that does not cost more in system calls.
uint64_t Window::Chunk(uint64_t shard_bytes) const {
  constexpr uint64_t kChunksInShard = 16;
  constexpr double kSecondsBetweenCalls = 200e-6;
  const uint64_t least =
      std::max(kLeastChunk * kPacket, static_cast<uint64_t>(rate_ * kSecondsBetweenCalls));
  uint64_t chunk = chunk_;
  while (chunk > shard_bytes / kChunksInShard && chunk / 2 >= least) chunk /= 2;
  return chunk;
}

Window Window::Planned(double rate, Nanos round_trip) {
  Window window(round_trip);
  window.planned_rate_ = rate;
  // First as large as it may ever become.
  window.rate_ = window.IsLong() ? kMostOverPlan * rate : rate;
  window.Resize();
  window.most_bytes_ = 2 * window.bytes_;
  window.rate_ = rate;
  window.Resize();
  return window;
}

bool Window::Received(uint64_t bytes, Nanos now) {
  const bool sampling = sample_start_ != kNever;
  if (sampling) {
    sample_bytes_ += bytes;
    const Nanos time = now - sample_start_;
    if (IsLong() ? time < round_trip_ : sample_bytes_ < kWindowsInSample * bytes_ || time == 0)
      return false;
    const double sample = static_cast<double>(sample_bytes_) * kSecond / static_cast<double>(time);
    if (planned_rate_ == 0) {
      rate_ = std::max(sample, rate_);
    } else if (IsLong()) {
      rate_ = std::clamp((3 * rate_ + sample) / 4, planned_rate_, kMostOverPlan * planned_rate_);
    }
    Resize();
  }
  sample_start_ = now;
  sample_bytes_ = 0;
  return sampling;
}

void Window::SetHalved(bool halved) {
  if (std::exchange(halved_, halved) != halved) Resize();
}

// Two chunks at least, so that one can travel out while the other's sum travels back.
void Window::Resize() {
  const double slack = rate_ * kSlack / kSecond;
  const double for_processor =
      std::min(slack * rate_ / kFastLink, static_cast<double>(4 * kMaxChunk * kPacket));
  const double travel = IsLong() ? 0 : rate_ * static_cast<double>(5 * round_trip_) / kSecond;
  const auto packets_for = [](double wanted) {
    return static_cast<uint64_t>(std::min<double>(wanted, kMaxWindow)) / kPacket + 1;
  };
  const uint64_t packets = packets_for(travel + std::max(slack, for_processor));
  chunk_ = std::clamp(std::bit_floor(packets / 2), kLeastChunk, kMaxChunk) * kPacket;
  bytes_ = std::max(packets * kPacket, 2 * chunk_);
  if (halved_) bytes_ /= 2;
  if (bytes_ < 2 * chunk_) chunk_ = std::max(chunk_ / 2, kLeastChunk * kPacket);
  if (!IsLong()) return;
  // What is on the path fills no queue. The rest lets the rate rise.
  double round_trips = halved_ ? 1.25 : 1.5;
  if (planned_rate_ == 0) round_trips = 2;
  bytes_ += packets_for(round_trips * rate_ * static_cast<double>(round_trip_) / kSecond) * kPacket;
}

}  // namespace shunter::reduce
