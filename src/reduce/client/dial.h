#pragma once

#include <functional>
#include <optional>
#include <string>

#include "reduce/client/settings.h"
#include "reduce/sockets.h"
#include "reduce/wire.h"

namespace shunter::reduce {

// Someone to connect to.
struct Target {
  // For messages: "rank 2" or "reducer 10.0.0.7:2222".
  std::string name;
  Endpoint endpoint;
  // It may not be listening yet.
  bool may_start_late = false;
};

struct Dialled {
  Fd socket;
  uint32_t threads = 1;
};

// Has both sides of a connection prove the secret, and returns the listener's threads. Absent if it
// hung up or said nothing.
std::optional<uint32_t> PassGate(const Target& target, int socket, Hello hello,
                                 const Settings& settings, Nanos deadline);

// Connects, and has both sides prove the secret. `check` is called between tries, and throws to end
// them.
Dialled Dial(
    const Target& target, const Hello& hello, const Settings& settings, Nanos patience,
    const std::function<void()>& check = [] {});

}  // namespace shunter::reduce
