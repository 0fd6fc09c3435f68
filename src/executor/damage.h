#pragma once

#include <string>

#include "executor/executor.h"
#include "node/attempt_folder.h"

// An attempt whose files cannot be read is stopped and fails alone. It is not started again,
// because nothing tells how far it got.
namespace shunter::executor {

inline constexpr Nanos kGraceOfDamagedAttempt = 30 * kSecond;

supervisor::Exit DamageIn(const std::string& file);

// Stands for an attempt whose list of replicas is lost. It has `exit` once none of it is `running`.
Observation ObserveWithoutSpec(const node::AttemptFolder& folder, const supervisor::Exit& exit,
                               bool running);

}  // namespace shunter::executor
