#pragma once

#include <string>

#include "executor/container/image_store.h"
#include "executor/engine/engine.h"

namespace shunter::executor {

// podman or docker on this machine, through its command line. A container is named
// shunter-ATTEMPT-REPLICA, and a gang's network shunter-ATTEMPT.
class ContainerEngine final : public Engine {
 public:
  // `options` go to every `run`.
  ContainerEngine(const std::string& program, const EngineContext& context, Strings options)
      : program_(program),
        options_(std::move(options)),
        tool_(program, context, [this] { CountCall(); }) {}

  std::string Name() const override { return program_; }
  Status CheckSetup() override;
  StatusOr<std::string> Describe() override;
  void Adapt(node::AttemptSpec& spec) const override;
  Status Submit(const node::AttemptSpec& spec, const Submission& submission) override;
  StatusOr<std::vector<EngineStatus>> Survey(
      std::span<const node::AttemptSpec* const> specs) override;
  Nanos SurveyPause() const override { return 3 * kSecond; }
  Status Release(const node::AttemptSpec& spec) override;

 private:
  Status MakeNetwork(const node::AttemptSpec& spec);
  StatusOr<Strings> RunCommand(const node::AttemptSpec& spec, size_t index,
                               const ImageConfig& image) const;
  Status RunAll(const std::vector<Strings>& commands);
  Status RemoveContainers(const Strings& names);
  supervisor::Exit Explain(const std::string& container, std::string_view state);

  const std::string program_;
  const Strings options_;
  const ContainerTool tool_;
  ImageStore images_{&tool_};
};

}  // namespace shunter::executor
