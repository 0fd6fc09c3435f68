#pragma once

#include <functional>
#include <string_view>

#include "base/clock.h"
#include "net/http/client.h"

namespace shunter::client {

using Notifier = std::function<void(std::string_view)>;

// False if `give_up`, which may be null, ended it early.
bool Pause(Nanos length, const std::function<bool()>& give_up);

// Pauses that double from half a second, with jitter, for about a minute in all.
class Backoff {
 public:
  bool IsSpent() const { return count_ >= kMaxPauses; }
  Nanos Next();

 private:
  static constexpr int kMaxPauses = 7;
  int count_ = 0;
};

// Sends `request` again after a 429, and after a 5xx or a lost answer unless it is marked `once`
// or part of its download has been taken. The last answer is OK here whatever its status.
StatusOr<http::ClientResponse> SendWithBackoff(http::Client& client, http::ClientRequest request,
                                               const Notifier& notify);

}  // namespace shunter::client
