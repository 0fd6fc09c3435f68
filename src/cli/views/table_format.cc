#include "cli/views/table_format.h"

#include <algorithm>

namespace shunter::cli {

void TableFormat::AddTo(const Command& command) {
  command.Add("--format", format_, "How to print them", "table|csv|json");
  command.Add("--csv", csv_, "The same as --format csv");
}

StatusOr<std::string> TableFormat::Chosen(bool json, const std::string& otherwise) const {
  Strings asked;
  if (!format_.empty()) asked.push_back(ToLower(format_));
  if (csv_) asked.emplace_back("csv");
  if (json) asked.emplace_back("json");
  if (asked.empty()) return otherwise;
  if (std::ranges::count(asked, asked[0]) == std::ssize(asked) &&
      std::ranges::count(Strings{"table", "csv", "json"}, asked[0]) > 0)
    return asked[0];
  return InvalidArgument("Ask for one format, table, csv or json, not {}.", Join(asked, " and "));
}

}  // namespace shunter::cli
