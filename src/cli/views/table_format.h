#pragma once

#include <string>

#include "cli/command_line.h"

namespace shunter::cli {

// The flags that say how a table is printed.
class TableFormat {
 public:
  void AddTo(const Command& command);
  // "table", "csv" or "json". `json` is the common flag.
  StatusOr<std::string> Chosen(bool json, const std::string& otherwise = "table") const;

 private:
  std::string format_;
  bool csv_ = false;
};

}  // namespace shunter::cli
