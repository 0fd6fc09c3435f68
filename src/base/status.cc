#include "base/status.h"

#include <cerrno>
#include <cstdio>
#include <system_error>

#include "base/clock.h"

namespace shunter {
namespace {

StatusCode CodeOf(int error_number) {
  switch (error_number) {
    case ENOENT:
    case ENOTDIR:
      return StatusCode::kNotFound;
    case EEXIST:
    case EADDRINUSE:
      return StatusCode::kAlreadyExists;
    case EACCES:
    case EPERM:
    case EROFS:
      return StatusCode::kPermissionDenied;
    case ENOSPC:
    case EDQUOT:
    case EMFILE:
    case ENOMEM:
      return StatusCode::kResourceExhausted;
    case EAGAIN:
    case ECONNREFUSED:
    case ECONNRESET:
    case EPIPE:
    case ETIMEDOUT:
      return StatusCode::kUnavailable;
    default:
      return StatusCode::kInternal;
  }
}

}  // namespace

Status ErrorFromErrno(int error_number, std::string_view what) {
  return {CodeOf(error_number),
          Format("{}: {}.", what, std::generic_category().message(error_number))};
}

void LogIfError(const Status& status) {
  if (status.ok()) return;
  const std::string line = Format("{} {}\n", FormatTimestamp(NowNanos()), MessageOf(status));
  std::fwrite(line.data(), 1, line.size(), stderr);
}

}  // namespace shunter
