#include <sys/socket.h>

#include <array>
#include <cstring>

#include "fuzz/targets.h"
#include "reduce/reducer.h"
#include "reduce/sockets.h"

namespace shunter::fuzz {
namespace {

Nanos Soon() { return SteadyNanos() + 20 * kSecond; }

// Not open if the reducer refuses it.
Fd Enter(const reduce::Reducer& reducer, const reduce::Hello& hello) {
  Fd socket = reduce::Connect(reducer.Address(), Soon());
  // Closing resets it, or a long run would use up the ports.
  const linger at_once{.l_onoff = 1, .l_linger = 0};
  setsockopt(socket.Get(), SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  reduce::Greeting greeting;
  Require(reduce::ReceiveExactly(socket.Get(), &greeting, sizeof greeting, Soon()),
          "the reducer greets");
  reduce::Reply reply;
  if (!reduce::SendExactly(socket.Get(), reduce::BytesOf(hello), Soon()) ||
      !reduce::ReceiveExactly(socket.Get(), &reply, sizeof reply, Soon())) {
    return {};
  }
  const bool admitted = reply.admission == reduce::Admission::kAdmitted;
  Require(reply.proof ==
              (admitted ? reduce::ProveListener("", greeting.challenge, hello) : reduce::Proof()),
          "the reducer gives its proof to those it admits, and to nobody else");
  return admitted ? std::move(socket) : Fd();
}

// The reducer has one thread, so once this has been summed the input has been seen too.
void RequireASum(const reduce::Reducer& reducer) {
  const Fd socket = Enter(
      reducer, {.purpose = reduce::Purpose::kLane, .group = reduce::RandomToken(), .size = 1});
  const reduce::ShardHeader header{.signature = {.count = 16}, .bytes = reduce::kUnit};
  const std::string shard = std::string(reduce::BytesOf(header)) + std::string(reduce::kUnit, 0);
  std::string sum(shard.size(), 1);
  Require(reduce::SendExactly(socket.Get(), shard, Soon()) &&
              reduce::ReceiveExactly(socket.Get(), sum.data(), sum.size(), Soon()) && sum == shard,
          "another group is still served");
}

}  // namespace

// The input is a hello, and then what each of two ranks sends on its lane.
void ReducerFrames(std::string_view input) {
  static const reduce::Reducer kReducer({.listen = {.host = "127.0.0.1"}});
  reduce::Hello hello;
  if (input.size() < sizeof hello) return;
  std::memcpy(&hello, input.data(), sizeof hello);
  hello.group = reduce::RandomToken();
  std::array<Fd, 2> ranks;
  for (Fd& rank : ranks) {
    rank = Enter(kReducer, hello);
    if (rank.IsOpen()) reduce::SendExactly(rank.Get(), input.substr(sizeof hello), Soon());
    ++hello.rank;
  }
  RequireASum(kReducer);
}

}  // namespace shunter::fuzz
