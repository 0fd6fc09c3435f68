#pragma once

#include <optional>
#include <vector>

#include "base/text.h"

namespace shunter::jobs {

// Kubeflow's compiler puts a script before a component's command, which installs its packages.
struct PipPreamble {
  // Nothing unless `command` starts with such a script, and that does nothing else.
  static std::optional<PipPreamble> Of(const Strings& command);

  // The arguments of each `pip install`, in order.
  std::vector<Strings> installs;
  // What the script goes on to run.
  Strings command;
};

}  // namespace shunter::jobs
