#pragma once

#include <string>

#include "executor/engine/engine.h"
#include "executor/engine/tool.h"

namespace shunter::executor {

// podman or docker on this machine, through its command line. A container is named
// shunter-ATTEMPT-REPLICA, and a gang's network shunter-ATTEMPT.
class ContainerEngine final : public Engine {
 public:
  // `options` go to every `run`.
  ContainerEngine(std::string program, Strings options)
      : program_(std::move(program)), options_(std::move(options)) {}

  std::string Name() const override { return program_; }
  Status CheckSetup() override;
  StatusOr<std::string> Describe() override;
  void Adapt(Order& order) const override;
  Status Submit(const Order& order, const Submission& submission) override;
  StatusOr<std::vector<Sighting>> Survey(std::span<const Order* const> orders) override;
  Nanos SurveyPause() const override { return 3 * kSecond; }
  Status Release(const Order& order) override;

 private:
  bool IsPodman() const { return program_ == "podman"; }
  // `call.command` is without the program. UNAVAILABLE if the engine itself is down.
  StatusOr<ToolResult> Call(ToolCall call);
  // The same, with any other failure an error that begins with `what`.
  StatusOr<ToolResult> Require(std::string_view what, ToolCall call);

  // The words that go before a replica's own. It pulls an image that is not there.
  StatusOr<Strings> Entrypoint(const Replica& replica, const Submission& submission);
  Status Pull(const std::string& image, const Submission& submission);
  Status MakeNetwork(const Order& order);
  Strings RunCommand(const Order& order, size_t index, const Strings& entrypoint) const;
  Status RunAll(const std::vector<Strings>& commands);
  Status RemoveContainers(const Strings& names);
  supervisor::Exit Explain(const std::string& container, std::string_view state);

  const std::string program_;
  const Strings options_;
};

}  // namespace shunter::executor
