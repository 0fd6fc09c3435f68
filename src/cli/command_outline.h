#pragma once

#include <string>
#include <vector>

#include "base/text.h"

namespace shunter::cli {

// What help would show of a command, as plain data.
struct CommandOutline {
  struct Flag {
    // Such as "-y" and "--yes"; or one name without dashes, for a positional argument.
    Strings names;
    bool takes_value = false;
    // "DIR", or choices such as "auto|host".
    std::string value;
    std::string help;

    bool IsPositional() const { return !names.front().starts_with('-'); }
  };

  std::string name;
  std::string help;
  std::vector<Flag> flags;
  std::vector<CommandOutline> commands;
};

// What the last of `words`, which may be empty, could become. Nothing means a file's name.
Strings Completions(const CommandOutline& top, const Strings& words);

// In roff.
std::string ManualPage(const CommandOutline& top);

}  // namespace shunter::cli
