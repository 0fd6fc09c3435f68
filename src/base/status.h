#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>

#include <string>
#include <utility>

#include "base/text.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and declarations.
#define SHUNTER_PASTE(a, b) a##b
#define SHUNTER_UNIQUE_NAME(number) SHUNTER_PASTE(result_, number)

#define SHUNTER_RETURN_IF_ERROR(status, expression)                      \
  do {                                                                   \
    if (absl::Status status = (expression); !status.ok()) return status; \
  } while (false)
#define RETURN_IF_ERROR(expression) \
  SHUNTER_RETURN_IF_ERROR(SHUNTER_UNIQUE_NAME(__COUNTER__), expression)

#define SHUNTER_ASSIGN_OR_RETURN(result, target, expression) \
  auto result = (expression);                                \
  if (!result.ok()) return std::move(result).status();       \
  target = *std::move(result)
#define ASSIGN_OR_RETURN(target, expression) \
  SHUNTER_ASSIGN_OR_RETURN(SHUNTER_UNIQUE_NAME(__COUNTER__), target, expression)
// NOLINTEND(bugprone-macro-parentheses)

namespace shunter {

using absl::OkStatus;
using absl::Status;
using absl::StatusCode;
using absl::StatusOr;

// Makes errors of one code from a format: `NotFound("No job {}.", id)`.
template <StatusCode kCode>
struct ErrorMaker {
  template <typename... Args>
  Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return {kCode, FormatArguments(format, fmt::make_format_args(args...))};
  }
};

// NOLINTBEGIN(readability-identifier-naming): these are called like functions.
inline constexpr ErrorMaker<StatusCode::kAborted> Aborted;
inline constexpr ErrorMaker<StatusCode::kAlreadyExists> AlreadyExists;
inline constexpr ErrorMaker<StatusCode::kDataLoss> DataLoss;
inline constexpr ErrorMaker<StatusCode::kFailedPrecondition> FailedPrecondition;
inline constexpr ErrorMaker<StatusCode::kInternal> Internal;
inline constexpr ErrorMaker<StatusCode::kInvalidArgument> InvalidArgument;
inline constexpr ErrorMaker<StatusCode::kNotFound> NotFound;
inline constexpr ErrorMaker<StatusCode::kOutOfRange> OutOfRange;
inline constexpr ErrorMaker<StatusCode::kPermissionDenied> PermissionDenied;
inline constexpr ErrorMaker<StatusCode::kUnauthenticated> Unauthenticated;
inline constexpr ErrorMaker<StatusCode::kUnavailable> Unavailable;
inline constexpr ErrorMaker<StatusCode::kUnimplemented> Unimplemented;
// NOLINTEND(readability-identifier-naming)

// "WHAT: No such file or directory.", with the code that suits `error_number`.
Status ErrorFromErrno(int error_number, std::string_view what);

// The same for the current errno.
template <typename... Args>
Status SystemError(fmt::format_string<Args...> format, Args&&... args) {
  const int error_number = errno;
  return ErrorFromErrno(error_number, FormatArguments(format, fmt::make_format_args(args...)));
}

inline std::string MessageOf(const Status& status) { return std::string(status.message()); }

// For work on something that may have gone meanwhile.
inline Status UnlessNotFound(const Status& status) {
  return absl::IsNotFound(status) ? OkStatus() : status;
}

// Runs `work`, and turns an exception into an INTERNAL error.
Status CatchExceptions(const auto& work) {
  try {
    return work();
  } catch (const std::exception& error) {
    return Internal("Unexpected failure: {}", error.what());
  }
}

// Reports, on standard error, a failure that has no caller to return to.
void LogIfError(const Status& status);

}  // namespace shunter
