#include "reduce/client/dial.h"

#include <algorithm>
#include <optional>
#include <thread>

#include "base/crypto.h"
#include "reduce/error.h"
#include "reduce/loop.h"
#include "reduce/serve.h"

namespace shunter::reduce {

std::optional<uint32_t> PassGate(const Target& target, int socket, Hello hello,
                                 const Settings& settings, Nanos deadline) {
  Greeting greeting;
  if (!ReceiveExactly(socket, &greeting.preamble, sizeof(Preamble), deadline)) return std::nullopt;
  if (greeting.preamble.magic != Preamble().magic) {
    throw Failed("Cannot use {}: another kind of program answers at {}.", target.name,
                 target.endpoint.Text());
  }
  if (greeting.preamble.version != kWireVersion) {
    throw Failed(
        "Cannot use {}: it speaks wire version {}, and rank {} speaks {}. Give both the "
        "same release of shunter.",
        target.name, greeting.preamble.version, settings.rank, kWireVersion);
  }
  if (!ReceiveExactly(socket, reinterpret_cast<char*>(&greeting) + sizeof(Preamble),
                      sizeof greeting - sizeof(Preamble), deadline)) {
    return std::nullopt;
  }
  hello.challenge = RandomToken();
  hello.proof = Prove(settings.secret, greeting.challenge, hello);
  Reply reply;
  if (!SendExactly(socket, BytesOf(hello), deadline) ||
      !ReceiveExactly(socket, &reply, sizeof reply, deadline)) {
    return std::nullopt;
  }
  if (reply.admission == Admission::kWrongSecret) {
    throw Failed("The secret of rank {} was refused by {}. Give both the same {}.", settings.rank,
                 target.name, kSecretVariable);
  }
  if (reply.admission != Admission::kAdmitted) {
    throw Failed("Cannot use {}: {} belongs to another group.", target.name,
                 target.endpoint.Text());
  }
  const Proof expected = ProveListener(settings.secret, greeting.challenge, hello);
  if (!SecretsEqual(BytesOf(expected), BytesOf(reply.proof))) {
    throw Failed(
        "Cannot use {}: it cannot prove that it knows the secret of rank {}. Give both the same "
        "{}.",
        target.name, settings.rank, kSecretVariable);
  }
  return std::clamp(greeting.threads, 1U, kMaxLanes);
}

Dialled Dial(const Target& target, const Hello& hello, const Settings& settings, Nanos patience,
             const std::function<void()>& check) {
  const Nanos deadline = SteadyNanos() + patience;
  std::string obstacle;
  for (Nanos pause = kMillisecond;; pause = std::min(2 * pause, 200 * kMillisecond)) {
    check();
    Fd socket;
    try {
      socket = Connect(target.endpoint, deadline);
    } catch (const Error& error) {
      obstacle = error.what();
    }
    if (socket.IsOpen()) {
      if (const auto threads = PassGate(target, socket.Get(), hello, settings, deadline))
        return {.socket = std::move(socket), .threads = *threads};
      obstacle = Format("{} took the connection and did not answer.", target.endpoint.Text());
    }
    if (!target.may_start_late || SteadyNanos() + pause >= deadline) break;
    std::this_thread::sleep_for(std::chrono::nanoseconds(pause));
  }
  throw Failed("Rank {} could not reach {}{}. {}", settings.rank, target.name,
               target.may_start_late ? " within " + FormatDuration(patience) : "", obstacle);
}

}  // namespace shunter::reduce
