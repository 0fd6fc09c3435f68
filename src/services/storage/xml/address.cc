#include "services/storage/xml/address.h"

#include <algorithm>
#include <array>

#include "base/encoding.h"

namespace shunter::storage::xml {
namespace {

constexpr std::string_view kHost = "storage.googleapis.com";

std::string HostOf(const http::Request& request) {
  return ToLower(Cut(request.Header("host"), ":").first);
}

}  // namespace

bool IsStorageHost(const http::Request& request) {
  return HostOf(request) == kHost || !BucketInHost(request).empty();
}

std::string BucketInHost(const http::Request& request) {
  const std::string host = HostOf(request);
  if (!host.ends_with(Format(".{}", kHost)) || Contains(host, "/")) return "";
  return host.substr(0, host.size() - kHost.size() - 1);
}

std::string PathWithBucket(const http::Request& request) {
  const std::string bucket = BucketInHost(request);
  return bucket.empty() ? request.path : Format("/{}{}", bucket, request.path);
}

Address AddressOf(const http::Request& request) {
  const std::string path = PathWithBucket(request);
  const auto [bucket, object] = Cut(Cut(path, "/").second, "/");
  return {.bucket = PercentDecode(bucket), .object = PercentDecode(object)};
}

bool IsReadOption(std::string_view name) {
  static constexpr auto kNames = std::to_array<std::string_view>({"continuation-token",
                                                                  "delimiter",
                                                                  "encoding-type",
                                                                  "fetch-owner",
                                                                  "generation",
                                                                  "generation-marker",
                                                                  "key-marker",
                                                                  "list-type",
                                                                  "marker",
                                                                  "max-keys",
                                                                  "max-parts",
                                                                  "max-uploads",
                                                                  "part-number-marker",
                                                                  "prefix",
                                                                  "response-content-disposition",
                                                                  "response-content-type",
                                                                  "start-after",
                                                                  "upload-id-marker",
                                                                  "userProject",
                                                                  "versions"});
  return std::ranges::count(kNames, name) > 0;
}

std::string SubresourceOf(const http::Request& request) {
  for (const char* name : {"uploadId", "partNumber", "uploads", "compose", "delete", "versionId"}) {
    if (request.query.contains(name)) return name;
  }
  // An unknown one must not be passed over: `PUT OBJECT?acl` would replace the object.
  for (const auto& [name, value] : request.query) {
    if (value.empty() && !IsReadOption(name)) return name;
  }
  return "";
}

}  // namespace shunter::storage::xml
