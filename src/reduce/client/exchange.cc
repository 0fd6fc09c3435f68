#include "reduce/client/exchange.h"

#include <algorithm>
#include <cstring>

#include "reduce/kernels.h"

namespace shunter::reduce {
namespace {

// What is left of the header after `done` bytes of a block's stream, and then `payload`.
class HeaderAnd {
 public:
  HeaderAnd(const ShardHeader& header, uint64_t done, std::span<const iovec> payload) {
    if (done < kUnit)
      Add({.iov_base = const_cast<char*>(&BytesOf(header)[done]), .iov_len = kUnit - done});
    for (const iovec& piece : payload) Add(piece);
  }

  std::span<const iovec> Pieces() const { return std::span(pieces_).first(count_); }

 private:
  void Add(const iovec& piece) { pieces_.at(count_++) = piece; }

  std::array<iovec, 3> pieces_{};
  size_t count_ = 0;
};

std::array<iovec, 1> Whole(std::span<const std::byte> bytes) {
  return {iovec{.iov_base = const_cast<std::byte*>(bytes.data()), .iov_len = bytes.size()}};
}

uint64_t PastHeader(uint64_t bytes) { return bytes - std::min(bytes, kUnit); }

}  // namespace

Exchange::Exchange(Loop& loop, std::vector<Fd> connections, size_t own, const Window& window)
    : Task(loop), own_(own), window_(window), peers_(connections.size()), inputs_(peers_.size()) {
  for (size_t step = 1; step < peers_.size(); ++step) {
    const size_t machine = others_.emplace_back((own + step) % peers_.size());
    peers_[machine].socket = std::make_unique<Socket>(*this, std::move(connections[machine]));
  }
  for (Peer& peer : peers_) peer.ring = Ring(RingCapacity(peers_.size()));
}

void Exchange::Add(Swap swap) {
  ShardHeader header{.signature = swap.request->Asked(), .position = end_};
  for (const auto& block : swap.outgoing) header.bytes = std::max(header.bytes, block.size());
  for (const auto& block : swap.incoming) header.bytes = std::max(header.bytes, block.size());
  end_ += kUnit + header.bytes;
  swaps_.push_back({std::move(swap), header});
  Schedule();
}

// One chunk for each machine a turn, so that they share the wire evenly.
void Exchange::Run() {
  bool moved = false;
  if (!swaps_.empty()) {
    for (const size_t machine : others_) moved = Receive(machine) || moved;
    const double reached = Reached();
    for (const size_t machine : others_) moved = Send(machine, reached) || moved;
    moved = (swaps_.front().Combines() ? Combine() : CopyOwnBlock()) || moved;
    if (IsOldestDone()) {
      FinishOldest();
      moved = true;
    }
  }
  if (moved && !swaps_.empty()) return Schedule();
  ShowVitals();
}

bool Exchange::Receive(size_t machine) {
  Peer& peer = peers_[machine];
  const Queued& swap = swaps_.front();
  const std::span<std::byte> block = swap.From(machine);
  const uint64_t from = PastHeader(peer.received);
  const uint64_t to =
      swap.Combines() ? std::min(block.size(), done_ + peer.ring.Capacity()) : block.size();
  if (peer.received == kUnit + to || !peer.socket->MayReceive()) return false;
  const HeaderAnd pieces = swap.Combines()
                               ? HeaderAnd(peer.echo, peer.received, peer.ring.Range(from, to))
                               : HeaderAnd(peer.echo, peer.received, Whole(block.subspan(from)));
  const size_t count = peer.socket->Receive(pieces.Pieces());
  peer.vitals.bytes_moved += count;
  peer.received += count;
  return count > 0;
}

// How far into the oldest swap the slowest machine has brought this one.
double Exchange::Reached() const {
  const Queued& swap = swaps_.front();
  double least = 1;
  for (const size_t machine : others_) {
    least = std::min(least, static_cast<double>(peers_[machine].received) /
                                static_cast<double>(kUnit + swap.From(machine).size()));
  }
  return least * static_cast<double>(kUnit + swap.header.bytes);
}

bool Exchange::Send(size_t machine, double reached) {
  Peer& peer = peers_[machine];
  if (peer.sending == swaps_.size() || !peer.socket->MaySend()) return false;
  const Queued& swap = swaps_[peer.sending];
  const std::span<const std::byte> block = swap.outgoing[machine];
  const uint64_t total = kUnit + block.size();
  const uint64_t chunk = window_.Chunk();
  const uint64_t limit = std::min(total, (peer.sent / chunk + 1) * chunk);
  double passed =
      reached - static_cast<double>(swap.header.position - swaps_.front().header.position);
  if (passed > 0)
    passed *= static_cast<double>(total) / static_cast<double>(kUnit + swap.header.bytes);
  if (static_cast<double>(limit) > passed + static_cast<double>(window_.Bytes())) return false;

  const auto payload = block.first(PastHeader(limit)).subspan(PastHeader(peer.sent));
  const size_t count =
      peer.socket->Send(HeaderAnd(swap.header, peer.sent, Whole(payload)).Pieces());
  peer.vitals.bytes_moved += count;
  peer.sent += count;
  if (peer.sent == total) {
    peer.sent = 0;
    ++peer.sending;
  }
  return count > 0;
}

// This machine's block goes through its ring like the others, since the kernels need whole units.
bool Exchange::Combine() {
  const Queued& swap = swaps_.front();
  const std::span<std::byte> output = swap.incoming.front();
  const Ring& own = peers_[own_].ring;
  uint64_t limit = std::min(output.size(), done_ + own.ToWrap(done_));
  for (const size_t machine : others_) {
    const Peer& peer = peers_[machine];
    if (peer.echo != swap.header) return false;
    limit = std::min(limit, PastHeader(peer.received));
    // In a small all-reduce the result may replace what is still to be sent.
    if (peer.sending == 0 && swap.outgoing[machine].data() == output.data())
      limit = std::min(limit, PastHeader(peer.sent));
  }
  if (limit < output.size()) limit -= limit % kUnit;
  if (limit == done_) return false;

  const uint64_t bytes = limit - done_;
  for (size_t machine = 0; machine < peers_.size(); ++machine)
    inputs_[machine] = peers_[machine].ring.At(done_);
  std::memcpy(own.At(done_), &swap.outgoing[own_][done_], bytes);
  const Signature& asked = swap.header.signature;
  BestKernels().combine(asked.wire_type, asked.op, asked.divisor, inputs_, own.At(done_),
                        Padded(bytes));
  std::memcpy(&output[done_], own.At(done_), bytes);
  done_ = limit;
  return true;
}

// A little at a time, so that the connections are not kept waiting.
bool Exchange::CopyOwnBlock() {
  const std::span<const std::byte> from = swaps_.front().outgoing[own_].subspan(done_);
  const std::span<std::byte> to = swaps_.front().incoming[own_].subspan(done_);
  const bool in_place = from.data() == to.data();
  const uint64_t bytes = in_place ? from.size() : std::min(from.size(), RingCapacity(1));
  if (!in_place) std::ranges::copy(from.first(bytes), to.begin());
  done_ += bytes;
  return bytes > 0;
}

// With a header that differs it never is. The ranks then work out who is to blame.
bool Exchange::IsOldestDone() const {
  const Queued& swap = swaps_.front();
  return done_ == swap.From(own_).size() && std::ranges::all_of(others_, [&](size_t machine) {
           const Peer& peer = peers_[machine];
           return peer.sending > 0 && peer.received == kUnit + swap.From(machine).size() &&
                  peer.echo == swap.header;
         });
}

void Exchange::FinishOldest() {
  swaps_.front().request->Release();
  swaps_.pop_front();
  done_ = 0;
  for (const size_t machine : others_) {
    --peers_[machine].sending;
    peers_[machine].received = 0;
  }
}

// Called when nothing can move, so what a machine that has hung up still owes will never come.
void Exchange::ShowVitals() {
  for (const size_t machine : others_) {
    Peer& peer = peers_[machine];
    const bool owes =
        !swaps_.empty() && peer.received < kUnit + swaps_.front().From(machine).size();
    const bool is_owed = !swaps_.empty() && peer.sending == 0;
    peer.vitals.busy = owes || is_owed;
    peer.vitals.broken = (owes && peer.socket->Ended()) || (is_owed && peer.socket->HungUp());
  }
}

void Exchange::Abort(const std::string& reason) {
  for (const size_t machine : others_) peers_[machine].socket->HangUp();
  for (const Queued& swap : std::exchange(swaps_, {})) swap.request->Fail(reason);
}

}  // namespace shunter::reduce
