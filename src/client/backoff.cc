#include "client/backoff.h"

#include <algorithm>

#include "base/crypto.h"
#include "client/connection.h"

namespace shunter::client {
namespace {

constexpr Nanos kLongestPause = 30 * kSecond;

bool IsPassing(int status) { return status == 408 || (status >= 500 && status != 501); }

}  // namespace

bool Pause(Nanos length, const std::function<bool()>& give_up) {
  for (const Nanos end = NowNanos() + length; !give_up || !give_up();) {
    const Nanos left = end - NowNanos();
    if (left <= 0) return true;
    SleepFor(std::min(left, 100 * kMillisecond));
  }
  return false;
}

Nanos Backoff::Next() {
  const Nanos most = std::min(kSecond / 2 * (int64_t{1} << std::min(count_++, 10)), kLongestPause);
  return most - static_cast<Nanos>(RandomNumber() % (most / 4));
}

StatusOr<http::ClientResponse> SendWithBackoff(http::Client& client, http::ClientRequest request,
                                               const Notifier& notify) {
  bool delivered = false;
  if (request.download) {
    request.download = [&delivered, take = request.download](std::string_view bytes) {
      delivered = true;
      return take(bytes);
    };
  }
  for (Backoff backoff;;) {
    StatusOr<http::ClientResponse> answer = client.Send(request);
    const bool untouched = answer.ok() ? answer->status == 429 : client.NeverConnected();
    const bool unsure =
        answer.ok() ? IsPassing(answer->status) : absl::IsUnavailable(answer.status());
    const bool may_repeat = untouched || (unsure && !request.once);
    if (backoff.IsSpent() || delivered || !may_repeat) return answer;

    const int64_t asked =
        answer.ok() ? ParseInt(Lookup(answer->headers, "retry-after")).value_or(0) : 0;
    const Nanos pause = std::max(backoff.Next(), std::clamp<int64_t>(asked, 0, 120) * kSecond);
    if (notify && pause > kSecond) {
      notify(Format("{} Trying again in {}.",
                    MessageOf(answer.ok() ? ErrorOf(*answer) : answer.status()),
                    FormatDuration(pause)));
    }
    if (!Pause(pause, request.give_up)) return absl::CancelledError("Interrupted.");
  }
}

}  // namespace shunter::client
