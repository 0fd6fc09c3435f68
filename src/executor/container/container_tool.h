#pragma once

#include <functional>
#include <string>

#include "executor/engine/context_router.h"
#include "executor/engine/tool.h"

namespace shunter::executor {

// The command line of podman or docker, in one context. Thread-safe.
class ContainerTool {
 public:
  // The context that `program` would use if it were run now.
  static EngineContext CurrentContext(const std::string& program);

  ContainerTool(
      std::string program, const EngineContext& context, std::function<void()> on_call = [] {});

  const std::string& Program() const { return program_; }
  bool IsPodman() const { return program_ == "podman"; }

  // `call.command` is without the program. UNAVAILABLE if the engine is down or gives no
  // answer, and PERMISSION_DENIED if this user may not use it.
  StatusOr<ToolResult> Call(ToolCall call) const;
  // The same, with any other failure an error that begins with `what`.
  StatusOr<ToolResult> Require(std::string_view what, ToolCall call) const;

  // Whether an error of Call() means that no daemon was found, as opposed to a slow one.
  static bool FoundNoDaemon(const Status& status);

 private:
  const std::string program_;
  const StringMap environment_;
  const std::function<void()> on_call_;
};

}  // namespace shunter::executor
