#include "services/storage/upload_order.h"

#include <fcntl.h>

#include "api/resource/crc32c.h"
#include "base/crypto.h"
#include "base/encoding.h"
#include "services/storage/conditions.h"
#include "services/storage/object_name.h"
#include "services/storage/settings.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

// By these two headers the signer of a URL limits what its holder may upload.
constexpr const char* kLengthRange = "x-goog-content-length-range";
constexpr const char* kSha256 = "x-goog-content-sha256";

struct LengthRange {
  int64_t min = 0;
  int64_t max = INT64_MAX;
};

StatusOr<LengthRange> LengthRangeOf(const StringMap& query) {
  const std::string text = Lookup(query, kLengthRange);
  if (text.empty()) return LengthRange();
  const std::optional<int64_t> min = ParseInt(Trim(Cut(text, ",").first));
  const std::optional<int64_t> max = ParseInt(Trim(Cut(text, ",").second));
  if (min && max && 0 <= *min && *min <= *max) return LengthRange{.min = *min, .max = *max};
  return InvalidArgument("{} must be MIN,MAX in bytes, not {}.", kLengthRange, Quoted(text));
}

Status OutsideRange(std::string_view code) {
  return WithXmlCode(code, InvalidArgument("The content's size is outside the request's {}. "
                                           "Nothing was stored.",
                                           kLengthRange));
}

// Fails as soon as a body has given more than `limit` bytes.
class LimitedReader final : public http::Reader {
 public:
  LimitedReader(http::Reader* body, int64_t limit) : body_(body), left_(limit) {}

  StatusOr<size_t> Read(std::span<char> buffer) override {
    ASSIGN_OR_RETURN(const size_t count, body_->Read(buffer));
    left_ -= static_cast<int64_t>(count);
    if (left_ < 0) return OutsideRange("EntityTooLarge");
    return count;
  }

 private:
  http::Reader* body_;
  int64_t left_;
};

StatusOr<std::string> Md5Of(StagedFile& content) {
  if (std::string known = content.ContentHashes().md5; !known.empty()) return known;
  ASSIGN_OR_RETURN(const Fd file, Open(content.Path(), O_RDONLY));
  Hasher hasher(/*with_md5=*/true);
  RETURN_IF_ERROR(hasher.AddFile(file.Get()));
  return hasher.Result().md5;
}

}  // namespace

Status CheckHash(std::string_view kind, const std::string& promised, const std::string& actual) {
  if (promised.empty() || promised == actual) return OkStatus();
  return WithXmlCode(
      "BadDigest",
      InvalidArgument("Provided {0} {1} doesn't match calculated {0} {2}. Nothing was stored.",
                      kind, Quoted(promised), Quoted(actual)));
}

StatusOr<UploadOrder> UploadOrder::Make(const Buckets& buckets, ObjectStore& objects,
                                        const Bucket& bucket, Json resource,
                                        const http::Request& request) {
  UploadOrder order{.bucket = bucket.Name(), .resource = std::move(resource)};
  RETURN_IF_ERROR(PathOfObject(order.Name()).status());
  RETURN_IF_ERROR(WritableAttributes(order.resource).status());
  if (const Json settings = buckets.Attributes(bucket.Name());
      settings.contains("storageClass") && JsonString(order.resource, "storageClass").empty())
    order.resource["storageClass"] = settings["storageClass"];
  ASSIGN_OR_RETURN(order.query, ParametersForChange(objects, bucket, order.Name(), request));
  for (const char* name : {kLengthRange, kSha256}) order.query[name] = request.Header(name);
  RETURN_IF_ERROR(PreconditionsOf(order.query).status());
  RETURN_IF_ERROR(LengthRangeOf(order.query).status());
  return order;
}

void UploadOrder::SaveIn(Json& record) const {
  record.update({{"bucket", bucket}, {"resource", resource}, {"query", query}});
}

UploadOrder UploadOrder::SavedIn(const Json& record) {
  return {.bucket = JsonString(record, "bucket"),
          .resource = JsonField(record, "resource"),
          .query = JsonField(record, "query").get<StringMap>()};
}

void UploadOrder::ExpectHashes(const http::Request& request) {
  for (const std::string& item : Split(request.Header("x-goog-hash"), ',')) {
    const auto [kind, value] = Cut(Trim(item), "=");
    if (kind == "crc32c") resource["crc32c"] = value;
    if (kind == "md5") resource["md5Hash"] = value;
  }
}

bool UploadOrder::NeedsMd5() const {
  return HashDemandOf(Lookup(query, "fields")).md5 || !JsonString(resource, "md5Hash").empty();
}

Status UploadOrder::Receive(http::Reader& body, StagedFile& content) const {
  ASSIGN_OR_RETURN(const LengthRange range, LengthRangeOf(query));
  LimitedReader limited(&body, range.max - content.Size());
  return content.AppendAll(limited);
}

Status UploadOrder::Verify(StagedFile& content) const {
  ASSIGN_OR_RETURN(const LengthRange range, LengthRangeOf(query));
  if (content.Size() < range.min) return OutsideRange("EntityTooSmall");
  if (content.Size() > range.max) return OutsideRange("EntityTooLarge");
  RETURN_IF_ERROR(CheckHash("CRC32C", JsonString(resource, "crc32c"),
                            resource::EncodeCrc32c(content.ContentHashes().crc32c.value_or(0))));
  if (const std::string promised = JsonString(resource, "md5Hash"); !promised.empty()) {
    ASSIGN_OR_RETURN(const std::string md5, Md5Of(content));
    RETURN_IF_ERROR(CheckHash("MD5 hash", promised, Base64Encode(md5)));
  }
  const std::string promised = Lookup(query, kSha256);
  if (promised.empty() || promised == "UNSIGNED-PAYLOAD") return OkStatus();
  ASSIGN_OR_RETURN(const std::string sha256, Sha256OfFile(content.Path()));
  return CheckHash("SHA-256", ToLower(promised), sha256);
}

StatusOr<Object> UploadOrder::Fulfil(ObjectStore& objects, const Bucket& target,
                                     StagedFile& content) const {
  RETURN_IF_ERROR(Verify(content));
  ASSIGN_OR_RETURN(const Json given, WritableAttributes(resource));
  Json attributes = Json::object();
  attributes.merge_patch(given);  // Drops the nulls.
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(query));
  return objects.Publish(target, Name(), content, attributes, conditions);
}

StatusOr<Object> UploadOrder::FulfilFrom(http::Reader& body, const Buckets& buckets,
                                         ObjectStore& objects, const Bucket& target) const {
  ASSIGN_OR_RETURN(const auto content, buckets.Stage(target, NeedsMd5()));
  RETURN_IF_ERROR(Receive(body, *content));
  return Fulfil(objects, target, *content);
}

}  // namespace shunter::storage
