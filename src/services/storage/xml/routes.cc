#include "services/storage/xml/routes.h"

#include <algorithm>
#include <array>

#include "services/storage/conditions.h"
#include "services/storage/download.h"
#include "services/storage/errors.h"
#include "services/storage/settings.h"
#include "services/storage/xml/address.h"

namespace shunter::storage::xml {
namespace {

enum class Level : uint8_t { kService, kBucket, kObject };

struct Rule {
  std::string_view method;
  Level level;
  std::string_view subresource;
  Answer (*answer)(const Call&);
};

// NOLINTBEGIN(modernize-use-designated-initializers): a table.
constexpr auto kRules = std::to_array<Rule>({
    {"GET", Level::kService, "", ListBuckets},
    {"PUT", Level::kBucket, "", CreateBucket},
    {"DELETE", Level::kBucket, "", DeleteBucket},
    {"GET", Level::kBucket, "", ListObjects},
    {"GET", Level::kBucket, "location", GetBucketSetting},
    {"GET", Level::kBucket, "storageClass", GetBucketSetting},
    {"GET", Level::kBucket, "versioning", GetBucketSetting},
    {"GET", Level::kBucket, "uploads", ListMultipartUploads},
    {"POST", Level::kBucket, "delete", DeleteObjects},
    {"GET", Level::kObject, "", GetObject},
    {"PUT", Level::kObject, "", PutObject},
    {"POST", Level::kObject, "", BeginResumable},
    {"DELETE", Level::kObject, "", DeleteObject},
    {"PUT", Level::kObject, "compose", Compose},
    {"POST", Level::kObject, "uploads", BeginMultipart},
    {"PUT", Level::kObject, "uploadId", PutPart},
    {"GET", Level::kObject, "uploadId", ListParts},
    {"POST", Level::kObject, "uploadId", CompleteMultipart},
    {"DELETE", Level::kObject, "uploadId", AbortMultipart},
});
// NOLINTEND(modernize-use-designated-initializers)

Level LevelOf(const Call& call) {
  if (!call.object.empty()) return Level::kObject;
  return call.bucket.empty() ? Level::kService : Level::kBucket;
}

Use UseOf(const Rule& rule) {
  if (rule.answer == DeleteBucket) return Use::kManage;
  // Making a bucket does nothing to one that is there.
  return rule.method == "GET" || rule.answer == CreateBucket ? Use::kRead : Use::kWrite;
}

}  // namespace

Answer Route(Backend& backend, const http::Request& request, const Client& client) {
  const std::string path = PathWithBucket(request);
  if (!request.path.starts_with('/')) return InvalidArgument("The path must begin with a slash.");
  const Address address = AddressOf(request);
  const Call call{.backend = backend,
                  .request = request,
                  .client = client,
                  .bucket = address.bucket,
                  .object = address.object};
  const std::string subresource = SubresourceOf(request);
  const std::string method = request.method == "HEAD" ? "GET" : request.method;
  const auto* rule = std::ranges::find_if(kRules, [&](const Rule& row) {
    return row.method == method && row.level == LevelOf(call) && row.subresource == subresource;
  });
  if (rule == kRules.end()) {
    if (!subresource.empty()) return RefuseSetting(subresource);
    return WithXmlCode("NotImplemented", InvalidArgument("shunter's Cloud Storage has no {} {}.",
                                                         request.method, Quoted(path)));
  }
  RETURN_IF_ERROR(backend.Authorize(client, call.bucket, UseOf(*rule)));
  if (!backend.public_buckets->Has(call.bucket) || (method == "GET" && !subresource.empty()))
    return rule->answer(call);
  http::Request at_google = request;
  at_google.path = path;
  return backend.public_buckets->Forward(call.bucket, at_google, rule->answer == GetObject);
}

StatusOr<Bucket> Call::OpenBucket(const std::string& name) const {
  // The source of a copy is not in the URL.
  if (name != bucket) RETURN_IF_ERROR(backend.Authorize(client, name, Use::kRead));
  StatusOr<Bucket> opened = backend.buckets->Open(name);
  if (absl::IsNotFound(opened.status())) return WithXmlCode("NoSuchBucket", opened.status());
  if (absl::IsInvalidArgument(opened.status()))
    return WithXmlCode("InvalidBucketName", opened.status());
  return opened;
}

StatusOr<UploadOrder> Call::OrderFromHeaders(const Bucket& target) const {
  Json resource = {{"name", object}};
  for (const auto& [header, value] : request.headers) {
    std::string_view key = header;
    const auto* known = std::ranges::find(kAttributeHeaders, key, &AttributeHeader::header);
    const bool is_custom = ConsumePrefix(key, kMetadataPrefix);
    if (!is_custom && known == kAttributeHeaders.end()) continue;
    if (!IsUtf8(value)) return InvalidArgument("The header {} is not UTF-8.", header);
    (is_custom ? resource["metadata"][std::string(key)] : resource[known->attribute]) = value;
  }
  return UploadOrder::Make(*backend.buckets, backend.objects, target, std::move(resource), request);
}

StatusOr<size_t> PageSizeOf(const http::Request& request, const std::string& name) {
  constexpr int64_t kLargestPage = 1000;
  ASSIGN_OR_RETURN(const auto size, NumberParameter(request.query, name));
  if (size.value_or(0) < 0) return InvalidArgument("The parameter {} cannot be negative.", name);
  return std::min(size.value_or(kLargestPage), kLargestPage);
}

}  // namespace shunter::storage::xml
