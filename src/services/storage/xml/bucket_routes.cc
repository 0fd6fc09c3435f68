#include "api/resource/names.h"
#include "base/encoding.h"
#include "services/storage/bucket_policy.h"
#include "services/storage/bucket_resource.h"
#include "services/storage/settings.h"
#include "services/storage/wire.h"
#include "services/storage/xml/document.h"
#include "services/storage/xml/routes.h"

namespace shunter::storage::xml {
namespace {

// One page of a listing, in either version of the call.
class Listing {
 public:
  explicit Listing(const http::Request* request)
      : request_(request), is_second_version_(request->Query("list-type") == "2") {}

  StatusOr<ListQuery> Query() const {
    const std::string encoding = request_->Query("encoding-type");
    if (!encoding.empty() && encoding != "url")
      return InvalidArgument("encoding-type must be url, not {}.", Quoted(encoding));
    const std::optional<std::string> resume = Base64Decode(request_->Query("continuation-token"));
    if (!resume) return InvalidArgument("The continuation token is not from this service.");
    ListQuery query{.prefix = request_->Query("prefix"), .delimiter = request_->Query("delimiter")};
    query.start = resume->empty() ? FirstNameAfterMarker(query) : *resume;
    query.has_page_token = !resume->empty() || !request_->Query("marker").empty();
    ASSIGN_OR_RETURN(query.limit, PageSizeOf(*request_, "max-keys"));
    return query;
  }

  http::Response Write(const std::string& bucket, const ListQuery& query,
                       const ObjectStore::Page& page) const {
    pugi::xml_document document;
    pugi::xml_node root = AddRoot(document, "ListBucketResult", kNamespace,
                                  {{"Name", bucket}, {"Prefix", Shown(query.prefix)}});
    if (!query.delimiter.empty()) AddFields(root, {{"Delimiter", Shown(query.delimiter)}});
    if (IsEncoded()) AddFields(root, {{"EncodingType", "url"}});
    AddPosition(root, page);
    AddFields(root, {{"MaxKeys", std::to_string(query.limit)},
                     {"IsTruncated", page.next.empty() ? "false" : "true"}});
    const bool versions =
        request_->query.contains("versions") && request_->Query("versions") != "false";
    for (const Object& object : page.objects) {
      const pugi::xml_node entry = root.append_child(versions ? "Version" : "Contents");
      AddFields(entry, {{"Key", Shown(object.name)},
                        {"Generation", std::to_string(object.facts.generation())},
                        {"MetaGeneration", std::to_string(object.facts.metageneration())},
                        {"LastModified", FormatTimestamp(object.facts.modified_nanos())},
                        {"ETag", XmlETagOf(object)},
                        {"Size", std::to_string(object.facts.size())},
                        {"StorageClass", StorageClassOf(object)}});
      if (versions) AddFields(entry, {{"IsLatest", "true"}});
    }
    for (const std::string& prefix : page.prefixes)
      AddFields(root.append_child("CommonPrefixes"), {{"Prefix", Shown(prefix)}});
    return Respond(document);
  }

 private:
  bool IsEncoded() const { return request_->Query("encoding-type") == "url"; }
  std::string Shown(const std::string& name) const {
    return IsEncoded() ? PercentEncodePath(name) : name;
  }
  std::string Marker() const {
    return request_->Query(is_second_version_ ? "start-after" : "marker");
  }

  std::string FirstNameAfterMarker(const ListQuery& query) const {
    std::string marker = Marker();
    if (marker.empty()) return "";
    const size_t cut = marker.find(query.delimiter, query.prefix.size());
    const bool is_prefix = !query.delimiter.empty() && cut != std::string::npos &&
                           cut + query.delimiter.size() == marker.size();
    if (!is_prefix) return marker + '\0';
    // A page may end in a common prefix, and the next begins after all names that have it.
    ++marker.back();
    return marker;
  }

  void AddPosition(pugi::xml_node root, const ObjectStore::Page& page) const {
    if (is_second_version_) {
      AddFields(root, {{"KeyCount", std::to_string(page.objects.size() + page.prefixes.size())}});
      if (!Marker().empty()) AddFields(root, {{"StartAfter", Shown(Marker())}});
      if (const std::string token = request_->Query("continuation-token"); !token.empty())
        AddFields(root, {{"ContinuationToken", token}});
      if (!page.next.empty())
        AddFields(root, {{"NextContinuationToken", Base64UrlEncode(page.next)}});
      return;
    }
    AddFields(root, {{"Marker", Shown(Marker())}});
    if (!page.next.empty())
      AddFields(root, {{"NextMarker", Shown(page.last.empty() ? Marker() : page.last)}});
  }

  const http::Request* request_;
  bool is_second_version_;
};

}  // namespace

Answer ListBuckets(const Call& call) {
  ASSIGN_OR_RETURN(const Strings names, call.backend.BucketsOf(call.client));
  pugi::xml_document document;
  pugi::xml_node list =
      AddRoot(document, "ListAllMyBucketsResult", kNamespace).append_child("Buckets");
  for (const std::string& name : names) {
    const StatusOr<Json> bucket = BucketJson(*call.backend.buckets, name, call.request);
    if (!bucket.ok() || !name.starts_with(call.request.Query("prefix"))) continue;
    AddFields(list.append_child("Bucket"),
              {{"Name", name}, {"CreationDate", JsonString(*bucket, "timeCreated")}});
  }
  return Respond(document);
}

Answer CreateBucket(const Call& call) {
  pugi::xml_document document;
  ASSIGN_OR_RETURN(const pugi::xml_node root,
                   ReadBody(call.request, "CreateBucketConfiguration", document));
  Json resource = {{"storageClass", call.request.Header("x-goog-storage-class")}};
  for (const pugi::xml_node setting : root.children()) {
    const std::string name = setting.name();
    if (name == "LocationConstraint" || name == "StorageClass") {
      resource[name == "StorageClass" ? "storageClass" : "location"] = Trim(TextOf(setting));
    } else if (setting.type() == pugi::node_element) {
      return RefuseSetting(name);
    }
  }
  const bool is_private = IsPrivateAcl(call.request.Header("x-goog-acl")).value_or(false);
  const Status made = MakeBucket(*call.backend.buckets, call.bucket, resource,
                                 call.request.Header("x-goog-project-id"),
                                 {.member = call.client.member, .is_private = is_private});
  if (absl::IsAlreadyExists(made)) return WithXmlCode("BucketAlreadyOwnedByYou", made);
  if (!resource::CheckBucketName(call.bucket).ok()) return WithXmlCode("InvalidBucketName", made);
  RETURN_IF_ERROR(made);
  return http::Response();
}

Answer DeleteBucket(const Call& call) {
  RETURN_IF_ERROR(call.OpenBucket().status());
  const Status deleted = call.backend.buckets->Delete(call.bucket);
  if (absl::IsAborted(deleted)) return WithXmlCode("BucketNotEmpty", deleted);
  RETURN_IF_ERROR(deleted);
  return http::Response{.status = 204};
}

Answer GetBucketSetting(const Call& call) {
  RETURN_IF_ERROR(call.OpenBucket().status());
  ASSIGN_OR_RETURN(const Json bucket, BucketJson(*call.backend.buckets, call.bucket, call.request));
  pugi::xml_document document;
  if (call.request.query.contains("location")) {
    AddFields(document, {{"LocationConstraint", JsonString(bucket, "location")}});
  } else if (call.request.query.contains("storageClass")) {
    AddFields(document, {{"StorageClass", JsonString(bucket, "storageClass")}});
  } else {
    document.append_child("VersioningConfiguration");
  }
  return Respond(document);
}

Answer ListObjects(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, call.OpenBucket());
  if (call.request.method == "HEAD") return http::Response();
  const Listing listing(&call.request);
  ASSIGN_OR_RETURN(const ListQuery query, listing.Query());
  if (query.limit == 0) return listing.Write(call.bucket, query, {});
  ASSIGN_OR_RETURN(const ObjectStore::Page page,
                   call.backend.objects.List(bucket, query, Scrutiny::kTimes));
  return listing.Write(call.bucket, query, page);
}

}  // namespace shunter::storage::xml
