#include "base/csv.h"

namespace shunter {

std::string CsvLine(const Strings& cells) {
  Strings fields;
  fields.reserve(cells.size());
  for (const std::string& cell : cells) {
    const size_t first = cell.find_first_not_of(' ');
    const bool formula = first != std::string::npos &&
                         Contains("=+-@\t\r", cell.substr(first, 1)) && !ParseDouble(cell);
    const std::string text = formula ? "'" + cell : cell;
    const bool plain = text.find_first_of(",\"\r\n") == std::string::npos;
    fields.push_back(plain ? text : Format("\"{}\"", ReplaceAll(text, "\"", "\"\"")));
  }
  return Join(fields, ",") + "\n";
}

}  // namespace shunter
