#include "fuzz/targets.h"
#include "node/serving/instances.h"
#include "node/serving/json_text.h"

namespace shunter::fuzz {
namespace {

// What is sent and echoed for each row, when the file is read `piece` bytes at a time.
Strings InstancesIn(std::string_view file, size_t piece, const serving::BatchPlan& plan) {
  serving::RowReader reader(serving::InputStream([&](std::span<char> buffer) {
                              const size_t count =
                                  file.copy(buffer.data(), std::min(piece, buffer.size()));
                              file.remove_prefix(count);
                              return count;
                            }),
                            plan.format);
  Strings all;
  while (const std::optional<serving::Row> row = reader.Next()) {
    const serving::Instance instance = serving::InstanceOf(
        *row, reader.Columns(), plan, [](const std::string& uri) { return uri; });
    const std::string line = Format("{{{}}}", instance.echo);
    Require(serving::CompactJson(line).ok() && line.find_first_of("\r\n") == std::string::npos,
            "a row stands in the output as one line of JSON");
    Require(!instance.error.ok() || serving::CompactJson(instance.sent).ok(),
            "an instance that is sent is JSON");
    all.push_back(instance.error.ok() ? line + instance.sent : line);
  }
  return all;
}

}  // namespace

// The first byte chooses the format and the instanceConfig.
void BatchInput(std::string_view input) {
  if (input.empty()) return;
  const auto choice = static_cast<unsigned char>(input.front());
  serving::BatchPlan plan{.format = static_cast<serving::InputFormat>(choice % 4)};
  if ((choice & 4U) != 0) plan.shape.key_field = "id";
  if ((choice & 8U) != 0) plan.shape.included_fields = {"b", "a"};
  plan.shape.type = (choice & 16U) != 0 ? "object" : "";
  input.remove_prefix(1);
  Require(InstancesIn(input, SIZE_MAX, plan) == InstancesIn(input, 7, plan),
          "the rows do not depend on how the file is read");
}

}  // namespace shunter::fuzz
