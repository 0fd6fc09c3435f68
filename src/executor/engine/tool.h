#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/status.h"

// Running an engine's command-line programs.
namespace shunter::executor {

struct ToolCall {
  Strings command;
  // The service's, if absent.
  std::optional<StringMap> environment;
  // Its standard input, which must fit in a pipe.
  std::string input;
  Nanos patience = 2 * kMinute;
  // Gets each line of either stream as it comes.
  std::function<void(std::string_view)> on_line;
  // Asked a few times a second; true ends the program, and the call is CANCELLED.
  std::function<bool()> give_up;
};

struct ToolResult {
  int exit_code = 0;
  std::string output;
  std::string errors;

  // The last few lines of `errors`, as one.
  std::string Complaint() const;
  // Whether `errors` holds any of these, in whatever case.
  bool Mentions(std::initializer_list<std::string_view> phrases) const;
  // Without empty ones.
  Strings Lines() const;
};

// OK whatever the exit code. UNAVAILABLE if it takes too long, and FAILED_PRECONDITION if it is not
// installed.
StatusOr<ToolResult> RunTool(const ToolCall& call);

inline void Append(Strings& words, const Strings& more) {
  words.insert(words.end(), more.begin(), more.end());
}

bool IsInstalled(const std::string& program);

// The last few lines of a program's output as one, for a message.
std::string LastWords(std::string_view text);

}  // namespace shunter::executor
