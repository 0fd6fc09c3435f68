#include "api/operations/refusal.h"

#include <absl/strings/ascii.h>

#include "api/rpc/method_table.h"
#include "google/rpc/error_details.pb.h"

namespace shunter::operations {
namespace {

std::string SnakeCase(std::string_view path) {
  std::string snake;
  for (const char c : path) {
    if (absl::ascii_isupper(c)) snake += '_';
    snake += absl::ascii_tolower(c);
  }
  return snake;
}

}  // namespace

Status Refusal(const spec::Diagnostics& diagnostics) {
  if (!spec::HasErrors(diagnostics)) return OkStatus();
  std::string message = "List of found errors:";
  google::rpc::BadRequest details;
  for (const spec::Diagnostic& diagnostic : diagnostics) {
    if (diagnostic.severity != spec::Severity::kError) continue;
    auto* violation = details.add_field_violations();
    violation->set_field(SnakeCase(diagnostic.path));
    violation->set_description(diagnostic.message);
    message += Format("\t{}.Field: {}; Message: {}", details.field_violations_size(),
                      violation->field(), diagnostic.message);
  }
  Status status = absl::InvalidArgumentError(message);
  rpc::AddDetail(status, details);
  return status;
}

Status CheckSize(const google::protobuf::Message& resource) {
  constexpr size_t kLargest = size_t{1} << 20U;
  if (resource.ByteSizeLong() <= kLargest) return OkStatus();
  return InvalidArgument(
      "The {} is over the limit of {} bytes. Pass large values as files in a bucket.",
      resource.GetDescriptor()->name(), kLargest);
}

}  // namespace shunter::operations
