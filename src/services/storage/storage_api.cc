#include "services/storage/storage_api.h"

#include <array>

#include "base/encoding.h"
#include "services/storage/batch.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

constexpr std::string_view kApiRoot = "/storage/v1/";

// `*` is one segment of the path, and a final `**` all the rest.
std::optional<Strings> Match(std::string_view pattern, std::string_view path) {
  Strings names;
  for (const std::string& expected : Split(pattern, '/')) {
    const auto [segment, rest] =
        expected == "**" ? std::pair(path, std::string_view()) : Cut(path, "/");
    if (segment.empty() || (!expected.starts_with('*') && segment != expected)) return std::nullopt;
    if (expected.starts_with('*')) names.push_back(PercentDecode(segment));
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

bool IsBatch(const http::Request& request) { return request.path == "/batch/storage/v1"; }

}  // namespace

bool StorageApi::Serves(const http::Request& request) {
  return PathInApi(request.path) || IsBatch(request) ||
         request.Header("host").starts_with("storage.");
}

http::Response StorageApi::Handle(const http::Request& request, Requester requester) {
  Answer answer = Route(request, requester);
  return answer.ok() ? *std::move(answer) : StorageError(answer.status());
}

StorageApi::Answer StorageApi::Dispatch(const Call& call,
                                        Answer (StorageApi::*answer)(const Call&)) {
  const bool copies = answer == &StorageApi::Copy || answer == &StorageApi::Rewrite;
  const std::string bucket = call.names.empty() ? "" : call.names[copies ? 2 : 0];
  // Google shows a bucket's own settings to its owner alone, and clients ask for them.
  const bool of_bucket = answer == &StorageApi::GetBucket ||
                         answer == &StorageApi::GetStorageLayout ||
                         answer == &StorageApi::ListManagedFolders;
  if (!public_->Has(bucket) || of_bucket) return (this->*answer)(call);
  if (call.request.method != "GET" && call.request.method != "HEAD")
    return PermissionDenied("gs://{} is a public bucket at Google, so it can only be read.",
                            bucket);
  return public_->Forward(
      call.request, answer == &StorageApi::GetContent || call.request.Query("alt") == "media");
}

StorageApi::Answer StorageApi::Route(const http::Request& request, Requester requester) {
  struct Rule {
    std::string_view method;
    std::string_view pattern;
    Answer (StorageApi::*answer)(const Call&);
  };
  // NOLINTBEGIN(modernize-use-designated-initializers): a table.
  static constexpr auto kRules = std::to_array<Rule>({
      {"GET", "b", &StorageApi::ListBuckets},
      {"POST", "b", &StorageApi::CreateBucket},
      {"GET", "b/*", &StorageApi::GetBucket},
      {"PATCH", "b/*", &StorageApi::PatchBucket},
      {"DELETE", "b/*", &StorageApi::DeleteBucket},
      {"GET", "b/*/storageLayout", &StorageApi::GetStorageLayout},
      {"GET", "b/*/managedFolders", &StorageApi::ListManagedFolders},
      {"POST", "b/*/deleteRecursive", &StorageApi::DeleteFolder},
      {"GET", "b/*/o", &StorageApi::ListObjects},
      {"POST", "b/*/o", &StorageApi::Upload},
      {"PUT", "b/*/o", &StorageApi::Upload},
      {"DELETE", "b/*/o", &StorageApi::Upload},
      {"GET", "b/*/o/*", &StorageApi::GetObject},
      {"PATCH", "b/*/o/*", &StorageApi::UpdateObject},
      {"PUT", "b/*/o/*", &StorageApi::UpdateObject},
      {"DELETE", "b/*/o/*", &StorageApi::DeleteObject},
      {"POST", "b/*/o/*/copyTo/b/*/o/*", &StorageApi::Copy},
      {"POST", "b/*/o/*/rewriteTo/b/*/o/*", &StorageApi::Rewrite},
      {"POST", "b/*/o/*/moveTo/o/*", &StorageApi::Move},
      {"POST", "b/*/o/*/compose", &StorageApi::Compose},
  });
  // NOLINTEND(modernize-use-designated-initializers)
  const std::string_view method =
      request.method == "HEAD" ? "GET" : std::string_view(request.method);
  if (IsBatch(request) && method == "POST") {
    return AnswerBatch(request, [&](const http::Request& part) { return Handle(part, requester); });
  }
  if (const std::optional<std::string_view> path = PathInApi(request.path)) {
    for (const Rule& rule : kRules) {
      std::optional<Strings> names =
          rule.method == method ? Match(rule.pattern, *path) : std::nullopt;
      if (names)
        return Dispatch({.request = request, .names = *std::move(names), .requester = requester},
                        rule.answer);
    }
  } else if (method == "GET" && request.path.starts_with('/')) {
    std::optional<Strings> names = Match("*/**", request.path.substr(1));
    if (names)
      return Dispatch({.request = request, .names = *std::move(names)}, &StorageApi::GetContent);
  }
  return Unimplemented("shunter's Cloud Storage does not implement {} {}.", request.method,
                       request.path);
}

}  // namespace shunter::storage
