#pragma once

#include <cstdint>
#include <functional>
#include <string_view>
#include <variant>

#include "base/status.h"
#include "google/logging/v2/log_entry.pb.h"

// Finds the values that a query's field paths stand for.
namespace shunter::logs {

using google::logging::v2::LogEntry;

// An enum's value is its number, and a time or a duration is in nanoseconds.
using Scalar = std::variant<std::nullptr_t, bool, int64_t, double, std::string_view>;
using ScalarTest = std::function<bool(const Scalar&)>;

struct EntryField {
  // Null where the type is known only from each value, as in a payload.
  const google::protobuf::FieldDescriptor* declared = nullptr;
  // Whether the test holds for its value, or for any item of a list. A field that LogEntry declares
  // has its default if it is unset, and any other has no value then.
  std::function<bool(const LogEntry&, const ScalarTest&)> any;
  // The same for every value at or below it, with an enum's value by its name.
  std::function<bool(const LogEntry&, const ScalarTest&)> any_within;
  std::function<bool(const LogEntry&)> is_present;
};

// A timestamp or a duration.
bool IsTime(const google::protobuf::FieldDescriptor* field);

// The empty path stands for the whole entry. INVALID_ARGUMENT names a field that LogEntry lacks.
StatusOr<EntryField> FindEntryField(const Strings& path);

}  // namespace shunter::logs
