#pragma once

#include "api/spec/study_shape.h"

namespace shunter::tuning {

enum class FailureCause : uint8_t {
  kUnknown,
  // Every trial would fail so, as with a missing module or a flag that the program does not know.
  kCommand,
  // Other values may well work, as after running out of memory or a failed assertion.
  kParameters,
};

// By the last error that a program's last lines tell of.
FailureCause CauseInOutput(const Strings& last_lines, const spec::TrialParameters& parameters);

// Judges a trial's custom job that ended with an error. `last_lines` are the failed replica's.
FailureCause CauseOfFailure(const google::rpc::Status& error, const Strings& last_lines,
                            const spec::TrialParameters& parameters);

}  // namespace shunter::tuning
