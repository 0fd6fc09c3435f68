#include "services/tuning/failure_cause.h"

#include "base/testing.h"

namespace shunter::tuning {
namespace {

TEST(CauseOfFailureTest, GoesByTheLastErrorThatTheProgramDidNotGetOver) {
  using enum FailureCause;
  const std::string missing = "ModuleNotFoundError: No module named 'apex'";
  const auto followed_by = [&](const std::string& last) {
    Strings lines(40, "  File torch/distributed/run.py");
    lines.front() = missing;
    lines.back() = last;
    return lines;
  };
  struct Case {
    Strings lines;
    FailureCause want;
  };
  const std::vector<Case> cases = {
      {.lines = {missing}, .want = kCommand},
      {.lines = {"ModuleNotFoundError: No module named 'lion'"}, .want = kUnknown},
      {.lines = {missing, "RuntimeError: sizes differ"}, .want = kUnknown},
      {.lines = {missing, "[rank0]: torch.OutOfMemoryError: CUDA"}, .want = kParameters},
      {.lines = followed_by("Giving up."), .want = kUnknown},
      {.lines = followed_by("torch.distributed.ChildFailedError:"), .want = kCommand},
      {.lines = {"ValueError: Some specified arguments are not used by the"}, .want = kCommand},
      {.lines = {"t.py: error: argument --opt: invalid choice: 'lion'"}, .want = kUnknown},
  };
  spec::TrialParameters parameters;
  parameters.Add()->mutable_value()->set_string_value("lion");
  google::rpc::Status error;
  error.set_message("exited with a non-zero status of 1. Termination reason: Error.");
  for (const auto& one : cases)
    EXPECT_EQ(CauseOfFailure(error, one.lines, parameters), one.want) << one.lines.back();

  error.set_code(static_cast<int>(StatusCode::kDeadlineExceeded));
  EXPECT_EQ(CauseOfFailure(error, {missing}, parameters), kParameters);
}

}  // namespace
}  // namespace shunter::tuning
