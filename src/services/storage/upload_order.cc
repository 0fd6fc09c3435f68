#include "services/storage/upload_order.h"

#include <fcntl.h>

#include "base/encoding.h"
#include "services/storage/object_name.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

Status CheckHash(std::string_view kind, const std::string& promised, const std::string& actual) {
  if (promised.empty() || promised == actual) return OkStatus();
  return InvalidArgument("Provided {0} {1} doesn't match calculated {0} {2}. Nothing was stored.",
                         kind, Quoted(promised), Quoted(actual));
}

StatusOr<std::string> Md5Of(StagedFile& content) {
  if (std::string known = content.ContentHashes().md5; !known.empty()) return known;
  ASSIGN_OR_RETURN(const Fd file, Open(content.Path(), O_RDONLY));
  Hasher hasher(/*with_md5=*/true);
  RETURN_IF_ERROR(hasher.AddFile(file.Get()));
  return hasher.Result().md5;
}

}  // namespace

StatusOr<UploadOrder> UploadOrder::Make(const std::string& bucket, Json resource,
                                        const StringMap& query, const std::string& content_type) {
  const auto default_to = [&](const char* key, const std::string& value) {
    if (JsonString(resource, key).empty() && !value.empty()) resource[key] = value;
  };
  if (const std::string name = Lookup(query, "name"); !name.empty()) {
    RETURN_IF_ERROR(PathOfObject(name).status());
    resource["name"] = name;
  }
  default_to("contentType", content_type);
  default_to("contentEncoding", Lookup(query, "contentEncoding"));
  UploadOrder order{.bucket = bucket, .resource = std::move(resource), .query = query};
  RETURN_IF_ERROR(PathOfObject(order.Name()).status());
  RETURN_IF_ERROR(WritableAttributes(order.resource).status());
  RETURN_IF_ERROR(PreconditionsOf(query).status());
  return order;
}

void UploadOrder::ExpectHashes(std::string_view header) {
  for (const std::string& item : Split(header, ',')) {
    const auto [kind, value] = Cut(Trim(item), "=");
    if (kind == "crc32c") resource["crc32c"] = value;
    if (kind == "md5") resource["md5Hash"] = value;
  }
}

bool UploadOrder::NeedsMd5() const {
  return HashDemandOf(Lookup(query, "fields")).md5 || !JsonString(resource, "md5Hash").empty();
}

StatusOr<Object> UploadOrder::Fulfil(ObjectStore& objects, const Bucket& target,
                                     StagedFile& content) const {
  RETURN_IF_ERROR(CheckHash("CRC32C", JsonString(resource, "crc32c"),
                            EncodeCrc32c(content.ContentHashes().crc32c.value_or(0))));
  if (const std::string promised = JsonString(resource, "md5Hash"); !promised.empty()) {
    ASSIGN_OR_RETURN(const std::string md5, Md5Of(content));
    RETURN_IF_ERROR(CheckHash("MD5 hash", promised, Base64Encode(md5)));
  }
  ASSIGN_OR_RETURN(const Json given, WritableAttributes(resource));
  Json attributes = Json::object();
  attributes.merge_patch(given);  // Drops the nulls.
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(query));
  return objects.Publish(target, Name(), content, attributes, conditions);
}

}  // namespace shunter::storage
