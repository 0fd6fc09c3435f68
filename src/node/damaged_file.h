#pragma once

#include <string>

#include "base/status.h"

namespace shunter::node {

// The error for a file of an attempt that is empty or garbled.
inline Status DamagedFile(const std::string& file) {
  return DataLoss(
      "The file {} is damaged, so the job was stopped and not started again. Its output is kept, "
      "and `shunter jobs retry --resume` carries on in it.",
      file);
}

}  // namespace shunter::node
