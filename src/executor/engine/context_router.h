#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "base/mutex.h"
#include "executor/engine/engine.h"

namespace shunter::executor {

// What picks one daemon or cluster among those of a kind: the variables that its commands read, or
// a kubeconfig's context and namespace.
using EngineContext = StringMap;

// Submits each attempt in the user's current context, records which that was, and
// from then on asks only that context about it. In any other, the attempt would seem deleted.
class ContextRouter final : public Engine {
 public:
  struct Options {
    // Gets a file for each attempt. Replicas must not be able to write there, since a context
    // decides which programs the service runs.
    std::string folder;
    // These two are called by one thread at a time, and must not call the engine.
    std::function<EngineContext()> current;
    std::function<std::unique_ptr<Engine>(const EngineContext&)> open;
  };

  explicit ContextRouter(Options options);

  std::string Name() const override { return current_.load()->Name(); }
  Status CheckSetup() override { return current_.load()->CheckSetup(); }
  StatusOr<std::string> Describe() override { return current_.load()->Describe(); }
  void Adapt(node::AttemptSpec& spec) const override { current_.load()->Adapt(spec); }
  Status Submit(const node::AttemptSpec& spec, const Submission& submission) override;
  // Only the current context can have an outage: an earlier one may be gone for good.
  StatusOr<std::vector<EngineStatus>> Survey(
      std::span<const node::AttemptSpec* const> specs) override;
  Nanos SurveyPause() const override { return current_.load()->SurveyPause(); }
  bool SignalsCommands() const override { return current_.load()->SignalsCommands(); }
  Status Release(const node::AttemptSpec& spec) override;
  void Forget(const node::AttemptSpec& spec) override;

 private:
  std::string ContextFileOf(const node::AttemptSpec& spec) const;
  Engine* EngineIn(const EngineContext& context) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // DATA_LOSS if the attempt's record is damaged.
  StatusOr<Engine*> OwnerOf(const node::AttemptSpec& spec);
  Status AssignCurrentContext(const node::AttemptSpec& spec);

  const Options options_;
  Mutex mutex_;
  std::map<EngineContext, std::unique_ptr<Engine>> engines_ ABSL_GUARDED_BY(mutex_);
  // By attempt.
  std::map<std::string, Engine*> owners_ ABSL_GUARDED_BY(mutex_);
  // The engine of the latest submission's context.
  std::atomic<Engine*> current_ = nullptr;
};

// The context that this process's variables make, of those that match `patterns`.
EngineContext ContextOfVariables(const Strings& patterns);

}  // namespace shunter::executor
