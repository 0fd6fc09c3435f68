#include <sys/socket.h>

#include <algorithm>
#include <array>

#include "fuzz/targets.h"
#include "reduce/client/exchange.h"
#include "reduce/client/link.h"
#include "reduce/error.h"

// What a rank is sent by a reducer or by another machine. The input is laid over the right stream
// by exclusive or, so that zeros are an honest peer and a short input one that hangs up.
namespace shunter::fuzz {
namespace {

using reduce::kUnit;

constexpr uint64_t kBytes = 300;
constexpr reduce::Signature kAsked{
    .count = kBytes, .type = reduce::Type::kUint8, .wire_type = reduce::Type::kUint8};

reduce::Loop& SharedLoop() {
  static reduce::Loop loop;
  return loop;
}

// The two ends of a connection.
class Peer {
 public:
  Peer() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    near_ = Fd(ends[0]);
    far_ = Fd(ends[1]);
  }

  Fd Near() { return std::move(near_); }

  // Sends in pieces whose sizes the input also gives, and returns what it sent.
  std::string Send(std::string right, std::string_view input) const {
    right.resize(input.size());
    std::ranges::transform(right, input, right.begin(), std::bit_xor<>());
    for (std::string_view rest = right; !rest.empty();) {
      Settle();
      const std::string_view piece =
          rest.substr(0, 1 + static_cast<uint8_t>(rest.back() ^ rest[0]));
      send(far_.Get(), piece.data(), piece.size(), MSG_NOSIGNAL);
      rest.remove_prefix(piece.size());
    }
    Settle();
    return right;
  }

 private:
  static void Settle() {
    for (int turn = 0; turn < 6; ++turn) SharedLoop().Call([] {});
  }

  Fd near_;
  Fd far_;
};

std::span<std::byte> BytesIn(std::string& text) { return std::as_writable_bytes(std::span(text)); }

}  // namespace

void LinkFrames(std::string_view input) {
  input = input.substr(0, 2 * kBytes);
  const reduce::ShardHeader header{.signature = kAsked, .bytes = kBytes};
  const auto request = std::make_shared<reduce::Request>(kAsked);
  std::string buffer(kBytes, 'i');
  Peer reducer;
  reduce::Crowding crowding;
  std::optional<reduce::Link> link;
  SharedLoop().Call([&] {
    link.emplace(SharedLoop(), reduce::StreamOver(reducer.Near()), 0, crowding);
    link->Follow(reduce::Window::Planned(1e6, 0), true);
    link->Add({.request = request,
               .header = header,
               .input = BytesIn(buffer).data(),
               .output = BytesIn(buffer).data()});
  });
  const std::string sent = reducer.Send(std::string(reduce::BytesOf(header)), input);
  reduce::HeldSums held;
  SharedLoop().Call([&] {
    const bool garbled = link->Look().garbled;
    const std::vector<reduce::Shard> left = link->Stop(held);
    link.reset();
    Require(left.empty() == request->IsDone(), "a shard is done or left");
    if (garbled) return Require(!request->IsDone(), "a wrong answer finishes nothing");
    const uint64_t summed = left.empty() ? kBytes : left[0].header.position;
    Require(buffer.substr(summed) == std::string(kBytes - summed, 'i'),
            "what is left has its input");
    if (summed == 0) return;
    Require(sent.starts_with(std::string(reduce::BytesOf(header)) + buffer.substr(0, summed)),
            "the rest has the sums that came under the right header");
    Require(held.Read(std::array{reduce::Interval{.to = summed}}) == buffer.substr(0, summed),
            "those sums can be handed over");
  });
}

void ExchangeFrames(std::string_view input) {
  if (input.empty()) return;
  const bool gathers = input[0] % 2 != 0;
  const reduce::ShardHeader header{.signature = kAsked, .bytes = kBytes};
  const auto request = std::make_shared<reduce::Request>(kAsked);
  std::string own(kBytes, 0);
  std::string result(kBytes, 'r');
  Peer machine;
  std::optional<reduce::Exchange> exchange;
  SharedLoop().Call([&] {
    std::vector<Fd> connections(2);
    connections[1] = machine.Near();
    exchange.emplace(SharedLoop(), std::move(connections), 0, reduce::Window::Planned(1e6, 0));
    reduce::Swap swap{.request = request,
                      .outgoing = {BytesIn(own), BytesIn(own)},
                      .incoming = {BytesIn(result)}};
    if (gathers) swap.incoming.insert(swap.incoming.begin(), BytesIn(own));
    exchange->Add(std::move(swap));
  });
  const std::string sent =
      machine.Send(std::string(reduce::BytesOf(header)), input.substr(1, 2 * kBytes));
  SharedLoop().Call([&] {
    exchange->Abort("Over.");
    exchange.reset();
  });
  Require(request->IsDone(), "an aborted swap has ended");
  Require(
      !request->HasSucceeded() || sent.starts_with(std::string(reduce::BytesOf(header)) + result),
      "a swap succeeds only with a whole block under the right header");
}

// The input is the accounts of some machines, with a byte 0xFF between them.
void RecoveryAccounts(std::string_view input) {
  std::vector<reduce::Progress> machines;
  try {
    for (const std::string& account : Split(input, '\xFF'))
      machines.push_back(reduce::Progress::From(account));
  } catch (const reduce::Error&) {
    return;
  }
  const auto has = [](const reduce::Progress& machine, const reduce::Interval& sums) {
    return sums.to <= machine.started &&
           std::ranges::none_of(machine.missing, [&](const auto& gap) {
             return gap.from < sums.to && sums.from < gap.to;
           });
  };
  const auto handovers = reduce::Handovers(machines);
  for (size_t holder = 0; holder < machines.size(); ++holder) {
    for (const reduce::Interval& sums : handovers[holder]) {
      Require(sums.from < sums.to && sums.Size() % kUnit == 0 && has(machines[holder], sums),
              "a machine hands over only whole units that it has");
      Require(
          !std::ranges::all_of(machines, [&](const auto& machine) { return has(machine, sums); }),
          "and that another lacks");
    }
  }
}

}  // namespace shunter::fuzz
