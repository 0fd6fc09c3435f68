#pragma once

#include "cli/command_line.h"

namespace shunter::cli {

// `shunter nas local`.
void AddNasLocalCommand(const Command& group);

}  // namespace shunter::cli
