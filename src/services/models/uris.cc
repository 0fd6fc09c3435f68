#include "services/models/uris.h"

#include <absl/strings/ascii.h>

#include "api/resource/names.h"
#include "services/storage/object_name.h"

namespace shunter::models {
namespace {

// In whole milliseconds, and later than the last.
Nanos DistinctTime() {
  static Mutex mutex;
  static Nanos last = 0;
  const MutexLock lock(mutex);
  last = std::max(NowNanos() / kMillisecond * kMillisecond, last + kMillisecond);
  return last;
}

}  // namespace

Status CheckUri(const storage::Buckets& buckets, const rpc::Caller& caller, std::string_view field,
                const std::string& uri, storage::Use use) {
  const StatusOr<resource::ObjectUri> parts = resource::ParseObjectUri(uri);
  Status form = parts.status();
  if (form.ok() && !parts->object.empty()) form = storage::PathOfObject(parts->object).status();
  if (!form.ok()) return InvalidArgument("{} is wrong: {}", field, MessageOf(form));
  return storage::AuthorizeUse(buckets, caller, parts->bucket, use);
}

std::string NewOutputFolder(std::string_view prefix, std::string_view kind,
                            std::string_view model_display_name) {
  // Four bytes each must fit in a file's name.
  constexpr size_t kMaxWideCharacters = 48;
  constexpr size_t kMaxBytes = 4 * kMaxWideCharacters;
  std::string model(model_display_name.size() > kMaxBytes
                        ? FirstCodePoints(model_display_name, kMaxWideCharacters)
                        : model_display_name);
  std::ranges::replace_if(model, [](char c) { return c == '/' || absl::ascii_iscntrl(c); }, '_');
  std::string time = FormatTimestamp(DistinctTime());
  std::ranges::replace_if(time, [](char c) { return c == '-' || c == ':' || c == '.'; }, '_');
  return JoinPath(prefix, Format("{}-{}-{}", kind, model, time));
}

}  // namespace shunter::models
