#pragma once

#include <string>

#include "base/text.h"

namespace shunter {

// One record, with its line end. Text that a spreadsheet would run as a formula gets a `'` in
// front.
std::string CsvLine(const Strings& cells);

}  // namespace shunter
