#include "base/failures.h"

#include <exception>

namespace shunter {

Status CatchExceptions(const std::function<Status()>& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    return Internal("Unexpected failure: {}", error.what());
  }
}

void Failures::Note(const std::string& item, const Status& status) {
  if (status.ok()) return;
  Failure& last = last_[item];
  if (last.status != status) LogIfError({status.code(), Format("{}: {}", item, MessageOf(status))});
  last = {.status = status, .retry_time = NowNanos() + pause_};
}

Nanos Failures::RetryTime(const std::string& item) const {
  const auto found = last_.find(item);
  return found == last_.end() ? 0 : found->second.retry_time;
}

}  // namespace shunter
