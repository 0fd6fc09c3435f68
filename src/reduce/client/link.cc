#include "reduce/client/link.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace shunter::reduce {
namespace {

void Scatter(const std::byte* from, std::span<const iovec> pieces) {
  for (const iovec& piece : pieces) {
    std::memcpy(piece.iov_base, from, piece.iov_len);
    from += piece.iov_len;
  }
}

}  // namespace

Shard Shard::Part(Interval positions) const {
  const uint64_t offset = positions.from - header.position;
  Shard part = *this;
  part.header.position = positions.from;
  part.header.bytes = std::min(positions.Size(), header.bytes - offset);
  part.input += offset;
  part.output += offset;
  return part;
}

// The stream from one place to another, within one shard.
class Link::Stretch {
 public:
  Stretch(const Extent& shard, uint64_t from, uint64_t to) : shard_(shard), from_(from), to_(to) {}

  // The part of the payload that it covers, as offsets into the payload.
  uint64_t First() const { return InPayload(from_); }
  uint64_t Last() const { return InPayload(to_); }

  // The padding is zeros going out, and dropped coming in.
  std::span<const iovec> Pieces(const ShardHeader& header, const std::byte* payload,
                                std::span<std::byte> more = {}) {
    size_t count = 0;
    const auto add = [&](const void* start, uint64_t bytes) {
      if (bytes > 0) pieces_.at(count++) = {.iov_base = const_cast<void*>(start), .iov_len = bytes};
    };
    const uint64_t of_header = std::clamp(shard_.Payload(), from_, to_) - from_;
    if (of_header > 0) add(BytesOf(header).data() + (from_ - shard_.start), of_header);
    add(payload + First(), Last() - First());
    add(padding_.data(), to_ - from_ - of_header - (Last() - First()));
    add(more.data(), more.size());
    return std::span(pieces_).first(count);
  }

 private:
  uint64_t InPayload(uint64_t place) const {
    return std::clamp(place, shard_.Payload(), shard_.Payload() + shard_.bytes) - shard_.Payload();
  }

  const Extent& shard_;
  uint64_t from_;
  uint64_t to_;
  std::array<std::byte, kUnit> padding_{};
  std::array<iovec, 4> pieces_{};
};

Link::Link(Loop& loop, const NewStream& connection, Nanos round_trip, Crowding& crowding)
    : Task(loop), stream_(connection(*this)), crowding_(crowding), window_(round_trip) {}

// A sum comes only once every machine has sent that far, and none sends more than its window beyond
// the sums that it has. So none lacks a sum that is older than the largest window.
void Link::Follow(const Window& window, bool keeps_sums) {
  window_ = window;
  if (keeps_sums) kept_ = Ring(window.MostBytes());
}

void Link::Add(Shard shard) {
  const Extent extent{
      .start = end_, .position = shard.header.position, .bytes = shard.header.bytes};
  if (shards_.empty()) vitals_.position = extent.position;
  shards_.push_back({std::move(shard), extent, {}});
  end_ = extent.End();
  vitals_.busy = true;
  Schedule();
}

// One chunk a turn, so that a machine's links share its wire evenly from the first byte.
void Link::Run() {
  const bool received = Receive();
  const bool sent = Send();
  if (received || sent) vitals_.bytes_moved.store(sent_ + received_, std::memory_order_relaxed);
  if (shards_.empty()) {
    vitals_.busy = false;
    window_.Pause();
  }
  if (MayReceive() || (stream_->MaySend() && sent_ < SendLimit())) return Schedule();
  if (stream_->HungUp()) vitals_.broken = true;
}

uint64_t Link::SendLimit() const {
  if (sending_ == shards_.size()) return sent_;
  const Extent& shard = shards_[sending_].extent;
  const uint64_t chunk = window_.Chunk(shard.bytes);
  const uint64_t limit = std::min(shard.End(), (sent_ / chunk + 1) * chunk);
  return limit <= received_ + window_.Bytes(lead_) ? limit : sent_;
}

bool Link::Send() {
  const uint64_t limit = SendLimit();
  if (limit == sent_ || !stream_->MaySend()) return false;
  const Placed& shard = shards_[sending_];
  const size_t count =
      stream_->Send(Stretch(shard.extent, sent_, limit).Pieces(shard.header, shard.input));
  sent_ += count;
  if (sent_ == shard.extent.End()) ++sending_;
  return count > 0;
}

bool Link::MayReceive() { return !shards_.empty() && received_ < sent_ && stream_->Waiting() > 0; }

// A sum comes only after its part of the input has gone, so the two may be one buffer. Only whole
// units go there, or a lane that ended within an element would leave neither its input nor its sum.
bool Link::Receive() {
  if (!MayReceive()) return false;
  Placed& shard = shards_.front();
  const uint64_t from = received_;
  const uint64_t reach = std::min(shard.extent.End(), from + partial_bytes_ + stream_->Waiting());
  const uint64_t to = reach - reach % kUnit;
  if (to == from) {
    partial_bytes_ += stream_->Receive(std::array{iovec{
        .iov_base = &partial_unit_.at(partial_bytes_), .iov_len = reach - from - partial_bytes_}});
    return true;
  }
  const uint64_t unread = from + partial_bytes_;
  const std::array<std::byte, kUnit> earlier = partial_unit_;
  // The rest is taken too, since a few unread bytes can keep the socket's whole buffer full.
  const size_t count = stream_->Receive(
      Stretch(shard.extent, unread, to)
          .Pieces(shard.echo, shard.output, std::span(partial_unit_).first(reach - to)));
  if (count == 0) return false;
  Scatter(earlier.data(), Stretch(shard.extent, from, unread).Pieces(shard.echo, shard.output));
  partial_bytes_ = reach - to;
  received_ = to;
  if (unread + count != reach || to > sent_ || shard.echo != shard.header) {
    vitals_.garbled = true;
    stream_->HangUp();
    return false;
  }
  KeepSums(shard, from, to, shard.extent.End());
  Pace(shard, to - from);
  if (to == shard.extent.End()) FinishOldest();
  return true;
}

void Link::Pace(const Placed& shard, uint64_t bytes) {
  const Nanos now = SteadyNanos();
  if (window_.Received(bytes, now) && stream_->SawLoss()) crowding_.NoteLoss(now);
  window_.SetHalved(crowding_.IsCrowded(now));
  const Extent& extent = shard.extent;
  if (const Nanos since = now - std::exchange(last_sum_, now); received_ - bytes > extent.start) {
    vitals_.flow_time += since;
    vitals_.flow_bytes += bytes;
  }
  if (!shard.batch) return;
  const double whole_done = static_cast<double>(shard.batch->bytes_back += bytes) /
                            static_cast<double>(shard.batch->bytes);
  lead_ = static_cast<int64_t>(static_cast<double>(received_ - extent.start) -
                               whole_done * static_cast<double>(extent.End() - extent.start));
}

// Copies what of the stream from `from` to `to` will still be recent once it has reached `end`.
void Link::KeepSums(const Placed& shard, uint64_t from, uint64_t to, uint64_t end) {
  from = std::max(from, end - std::min(end, kept_.Capacity()));
  if (from >= to) return;
  const Stretch stretch(shard.extent, from, to);
  kept_.Write(shard.extent.Payload() + stretch.First(), shard.output + stretch.First(),
              stretch.Last() - stretch.First());
}

void Link::FinishOldest() {
  if (kept_.Capacity() > 0) kept_shards_.push_back(shards_.front().extent);
  while (!kept_shards_.empty() && kept_shards_.front().End() + kept_.Capacity() <= received_)
    kept_shards_.pop_front();
  shards_.front().request->Release();
  shards_.pop_front();
  if (!shards_.empty()) vitals_.position = shards_.front().extent.position;
  --sending_;
  lead_ = 0;
}

std::vector<Shard> Link::Stop(HeldSums& held) {
  std::vector<Shard> left(shards_.begin(), shards_.end());
  if (!shards_.empty() && !vitals_.garbled && received_ > shards_.front().extent.Payload()) {
    const Placed& oldest = shards_.front();
    KeepSums(oldest, oldest.extent.Payload(), received_, received_);
    kept_shards_.push_back(oldest.extent);
    left.front() =
        oldest.Part({.from = oldest.extent.position + received_ - oldest.extent.Payload(),
                     .to = oldest.Positions().to});
  }
  for (const Extent& shard : std::exchange(kept_shards_, {})) {
    const uint64_t from =
        std::max(shard.Payload(), received_ - std::min(received_, kept_.Capacity()));
    const uint64_t to = std::min(shard.End(), received_);
    if (from >= to) continue;
    std::string sums(to - from, 0);
    const Stretch stretch(shard, from, to);
    kept_.Read(from, sums.data(), stretch.Last() - stretch.First());
    held.Add(shard.position + from - shard.Payload(), std::move(sums));
  }
  shards_.clear();
  sending_ = 0;
  vitals_.busy = false;
  return left;
}

}  // namespace shunter::reduce
