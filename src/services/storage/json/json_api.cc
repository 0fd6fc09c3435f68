#include "services/storage/json/json_api.h"

#include <array>

#include "base/encoding.h"
#include "services/storage/json/batch.h"
#include "services/storage/settings.h"

namespace shunter::storage {
namespace {

constexpr std::string_view kApiRoot = "/storage/v1/";
constexpr std::string_view kBatchPath = "/batch/storage/v1";

// `*` is one segment of the path.
std::optional<Strings> Match(std::string_view pattern, std::string_view path) {
  Strings names;
  for (const std::string& expected : Split(pattern, '/')) {
    const auto [segment, rest] = Cut(path, "/");
    if (segment.empty() || (expected != "*" && segment != expected)) return std::nullopt;
    if (expected == "*") names.push_back(PercentDecode(segment));
    path = rest;
  }
  return path.empty() ? std::optional(names) : std::nullopt;
}

// The path after /storage/v1/, whichever of the API's prefixes stands before that.
std::optional<std::string_view> PathInApi(std::string_view path) {
  for (const std::string_view prefix : {"/resumable", "/upload", "/download"})
    ConsumePrefix(path, prefix);
  return ConsumePrefix(path, kApiRoot) ? std::optional(path) : std::nullopt;
}

// For a path that has no route.
Status RefusePath(const http::Request& request) {
  // What follows b/BUCKET, or b/BUCKET/o/OBJECT.
  const Strings segments = Split(PathInApi(request.path).value_or(""), '/');
  const size_t part = segments.size() > 4 && segments[2] == "o" ? 4 : 2;
  if (part < segments.size() && IsRefusedSetting(segments[part]))
    return RefuseSetting(segments[part]);
  return Unimplemented("shunter's Cloud Storage does not implement {} {}.", request.method,
                       request.path);
}

}  // namespace

bool JsonApi::HasPath(std::string_view path) { return PathInApi(path) || path == kBatchPath; }

std::string JsonApi::BucketInPath(std::string_view path) {
  std::string_view rest = PathInApi(path).value_or("");
  return ConsumePrefix(rest, "b/") ? PercentDecode(Cut(rest, "/").first) : "";
}

Status JsonApi::Authorize(const Call& call, Answer (JsonApi::*answer)(const Call&) const) const {
  if (call.names.empty()) return OkStatus();
  const std::string& bucket = call.names[0];
  const http::Request& request = call.request;
  if (request.method == "GET" || request.method == "HEAD")
    return backend_.Authorize(call.client, bucket, Use::kRead);
  if (answer == &JsonApi::Copy || answer == &JsonApi::Rewrite) {
    RETURN_IF_ERROR(backend_.Authorize(call.client, bucket, Use::kRead));
    return backend_.Authorize(call.client, call.names[2], Use::kWrite);
  }
  const bool empties = answer == &JsonApi::DeleteFolder && request.Query("prefix").empty();
  const bool manages = empties || answer == &JsonApi::UpdateBucket ||
                       answer == &JsonApi::DeleteBucket || answer == &JsonApi::SetPolicy;
  return backend_.Authorize(call.client, bucket, manages ? Use::kManage : Use::kWrite,
                            answer == &JsonApi::Upload ? request.Query("name") : "");
}

JsonApi::Answer JsonApi::Dispatch(const Call& call,
                                  Answer (JsonApi::*answer)(const Call&) const) const {
  RETURN_IF_ERROR(Authorize(call, answer));
  const bool copies = answer == &JsonApi::Copy || answer == &JsonApi::Rewrite;
  const std::string bucket = call.names.empty() ? "" : call.names[copies ? 2 : 0];
  // Google shows a bucket's own settings to its owner alone, and clients ask for them.
  const bool of_bucket = answer == &JsonApi::GetBucket || answer == &JsonApi::GetStorageLayout ||
                         answer == &JsonApi::ListManagedFolders;
  if (!backend_.public_buckets->Has(bucket) || of_bucket) return (this->*answer)(call);
  return backend_.public_buckets->Forward(bucket, call.request,
                                          call.request.Query("alt") == "media");
}

JsonApi::Answer JsonApi::Route(const http::Request& request, const Client& client) const {
  struct Rule {
    std::string_view method;
    std::string_view pattern;
    Answer (JsonApi::*answer)(const Call&) const;
  };
  // NOLINTBEGIN(modernize-use-designated-initializers): a table.
  static constexpr auto kRules = std::to_array<Rule>({
      {"GET", "b", &JsonApi::ListBuckets},
      {"POST", "b", &JsonApi::CreateBucket},
      {"GET", "b/*", &JsonApi::GetBucket},
      {"PATCH", "b/*", &JsonApi::UpdateBucket},
      {"PUT", "b/*", &JsonApi::UpdateBucket},
      {"DELETE", "b/*", &JsonApi::DeleteBucket},
      {"GET", "b/*/iam", &JsonApi::GetPolicy},
      {"PUT", "b/*/iam", &JsonApi::SetPolicy},
      {"GET", "b/*/storageLayout", &JsonApi::GetStorageLayout},
      {"GET", "b/*/managedFolders", &JsonApi::ListManagedFolders},
      {"POST", "b/*/deleteRecursive", &JsonApi::DeleteFolder},
      {"GET", "b/*/o", &JsonApi::ListObjects},
      {"POST", "b/*/o", &JsonApi::Upload},
      {"PUT", "b/*/o", &JsonApi::Upload},
      {"DELETE", "b/*/o", &JsonApi::Upload},
      {"GET", "b/*/o/*", &JsonApi::GetObject},
      {"PATCH", "b/*/o/*", &JsonApi::UpdateObject},
      {"PUT", "b/*/o/*", &JsonApi::UpdateObject},
      {"DELETE", "b/*/o/*", &JsonApi::DeleteObject},
      {"POST", "b/*/o/*/copyTo/b/*/o/*", &JsonApi::Copy},
      {"POST", "b/*/o/*/rewriteTo/b/*/o/*", &JsonApi::Rewrite},
      {"POST", "b/*/o/*/moveTo/o/*", &JsonApi::Move},
      {"POST", "b/*/o/*/compose", &JsonApi::Compose},
  });
  // NOLINTEND(modernize-use-designated-initializers)
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view(request.method);
  if (request.path == kBatchPath && method == "POST") {
    return AnswerBatch(request, [&](const http::Request& part) {
      const Status allowed = CheckRequestSettings(part);
      Answer answer = allowed.ok() ? Route(part, client) : allowed;
      return answer.ok() ? *std::move(answer) : StorageError(answer.status());
    });
  }
  const std::string_view path = PathInApi(request.path).value_or("");
  for (const Rule& rule : kRules) {
    std::optional<Strings> names = rule.method == method ? Match(rule.pattern, path) : std::nullopt;
    if (names)
      return Dispatch({.request = request, .names = *std::move(names), .client = client},
                      rule.answer);
  }
  return RefusePath(request);
}

}  // namespace shunter::storage
