#include "node/serving/instances.h"

#include <cmath>

#include "base/encoding.h"
#include "node/serving/json_text.h"

namespace shunter::serving {
namespace {

using Fields = std::vector<JsonItem>;

std::string EchoOf(std::string_view json) { return Format(R"("instance":{})", json); }

std::string BytesInstance(std::string_view bytes) {
  return Format(R"({{"b64":"{}"}})", Base64Encode(bytes));
}

bool IsJsonNumber(std::string_view text) { return ParseDouble(text) && Json::accept(text); }

// As on Vertex, a quoted cell is text and any other a float. Vertex fails on one that is neither,
// which is how spreadsheets and pandas write text.
std::string JsonOfCell(const CsvCell& cell) {
  constexpr size_t kDigitsOfFloat = 15;
  if (cell.is_quoted) return JsonText(cell.text);
  std::string_view text = Trim(cell.text);
  if (text.empty()) return "null";
  if (text == "nan" || text == "NaN") return "NaN";
  if (text == "inf" || text == "-inf") return ReplaceAll(text, "inf", "Infinity");
  if (IsJsonNumber(text)) {
    // A longer whole number is an id, which a float would change.
    const bool is_whole = text.find_first_of(".eE") == std::string_view::npos;
    return Format("{}{}", text, is_whole && text.size() <= kDigitsOfFloat ? ".0" : "");
  }
  ConsumePrefix(text, "+");
  const std::optional<double> number = ParseDouble(text);
  return number && std::isfinite(*number) ? DumpJson(*number) : JsonText(Trim(cell.text));
}

bool IsIn(const Strings& names, const std::string& name) {
  return std::ranges::count(names, name) > 0;
}

StatusOr<JsonItem> FieldOf(const Fields& fields, const std::string& name) {
  const auto found = std::ranges::find(fields, name, &JsonItem::key);
  if (found != fields.end()) return *found;
  return InvalidArgument("It has no field {}, which instanceConfig names.", Quoted(name));
}

Status Select(Fields fields, const InstanceShape& shape, bool as_array, Instance& instance) {
  if (!shape.key_field.empty()) {
    ASSIGN_OR_RETURN(const JsonItem key, FieldOf(fields, shape.key_field));
    instance.echo = R"("key":)" + key.value;
  }
  Fields chosen;
  for (const std::string& name : shape.included_fields) {
    ASSIGN_OR_RETURN(chosen.emplace_back(), FieldOf(fields, name));
  }
  if (chosen.empty()) chosen = std::move(fields);
  std::erase_if(chosen, [&](const JsonItem& field) {
    return IsIn(shape.excluded_fields, field.key) ||
           (!shape.key_field.empty() && field.key == shape.key_field);
  });
  instance.sent = as_array ? ArrayOf(chosen) : ObjectOf(chosen);
  return OkStatus();
}

Status FromJsonLine(const Row& row, const InstanceShape& shape, Instance& instance) {
  ASSIGN_OR_RETURN(instance.sent, CompactJson(row.text));
  instance.echo = EchoOf(instance.sent);
  if (shape.type.empty() && shape.key_field.empty() && shape.included_fields.empty() &&
      shape.excluded_fields.empty())
    return OkStatus();
  if (!instance.sent.starts_with('{'))
    return InvalidArgument("It is not a JSON object, which instanceConfig needs.");
  return Select(ItemsOf(instance.sent), shape, shape.type == "array", instance);
}

Status FromCsvRow(const Row& row, const Strings& columns, const InstanceShape& shape,
                  Instance& instance) {
  Fields fields;
  for (size_t i = 0; i < columns.size(); ++i) {
    const CsvCell& cell = row.cells[i];
    std::string value = JsonOfCell(cell);
    // A key is for finding the row again, so it stays as it was written.
    if (!shape.key_field.empty() && columns[i] == shape.key_field)
      value = !cell.is_quoted && IsJsonNumber(cell.text) ? cell.text : JsonText(cell.text);
    fields.push_back({.key = columns[i], .value = std::move(value)});
  }
  const bool as_array = shape.type != "object";
  instance.echo = EchoOf(as_array ? ArrayOf(fields) : ObjectOf(fields));
  return Select(std::move(fields), shape, as_array, instance);
}

Status Fill(const Row& row, const Strings& columns, const BatchPlan& plan,
            const ListedFileReader& read_listed, Instance& instance) {
  RETURN_IF_ERROR(row.error);
  if (plan.format == InputFormat::kJsonLines) return FromJsonLine(row, plan.shape, instance);
  if (plan.format == InputFormat::kCsv) return FromCsvRow(row, columns, plan.shape, instance);
  if (plan.format == InputFormat::kTfRecord) {
    instance.sent = BytesInstance(row.text);
    instance.echo = EchoOf(instance.sent);
    return OkStatus();
  }
  const std::string uri(Trim(row.text));
  instance.echo = EchoOf(JsonText(uri));
  ASSIGN_OR_RETURN(const std::string content, read_listed(uri));
  instance.sent = BytesInstance(content);
  return OkStatus();
}

}  // namespace

Instance InstanceOf(const Row& row, const Strings& columns, const BatchPlan& plan,
                    const ListedFileReader& read_listed) {
  constexpr size_t kLongestEchoedText = size_t{1} << 20U;
  Instance instance;
  instance.error = Fill(row, columns, plan, read_listed, instance);
  if (instance.echo.empty())
    instance.echo = EchoOf(JsonText(std::string_view(row.text).substr(0, kLongestEchoedText)));
  if (plan.shape.wraps_in_data) instance.sent = Format(R"({{"data":{}}})", instance.sent);
  return instance;
}

}  // namespace shunter::serving
