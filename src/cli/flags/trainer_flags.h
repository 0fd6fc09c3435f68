#pragma once

#include "api/spec/job_shape.h"
#include "base/status.h"

// A NAS trainer's own flags, which users give as Google's client takes them.
namespace shunter::cli {

// `k=v` becomes `--k=v`. Flags that have their dashes, and their values, stay as they are.
StatusOr<Strings> TrainerFlags(const Strings& words);
// Gives every pool of code these flags, in place of any that it has by the same names.
void SetTrainerFlags(const Strings& flags, vertex::CustomJobSpec& spec);

}  // namespace shunter::cli
