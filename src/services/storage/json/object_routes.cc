#include "base/encoding.h"
#include "services/storage/conditions.h"
#include "services/storage/download.h"
#include "services/storage/json/json_api.h"
#include "services/storage/settings.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

StatusOr<ListQuery> ListQueryOf(const http::Request& request) {
  if (!request.Query("filter").empty()) return RefuseSetting("contexts");
  const std::optional<std::string> resume = Base64Decode(request.Query("pageToken"));
  if (!resume) return InvalidArgument("The page token is not from this service.");
  ListQuery query{
      .prefix = request.Query("prefix"),
      .delimiter = request.Query("delimiter"),
      .start = std::max(*resume, request.Query("startOffset")),
      .end = request.Query("endOffset"),
      .has_page_token = !resume->empty(),
      .include_trailing_delimiter = ToLower(request.Query("includeTrailingDelimiter")) == "true",
      .include_skipped = request.Query("includeSkipped") == "true"};
  ASSIGN_OR_RETURN(const auto limit, NumberParameter(request.query, "maxResults"));
  if (limit && *limit > 0) query.limit = std::min<size_t>(query.limit, *limit);
  if (const std::string glob = request.Query("matchGlob"); !glob.empty()) {
    ASSIGN_OR_RETURN(query.glob, Glob::Parse(glob));
  }
  return query;
}

// The console polls listings for names and sizes, which should not force a job's files to disk.
Scrutiny ScrutinyOf(std::string_view fields) {
  const ObjectStore::HashDemand demand = HashDemandOf(fields);
  const bool shows_version =
      demand.crc32c || demand.md5 ||
      std::ranges::any_of(std::array{"generation", "etag", "id", "mediaLink"},
                          [&](const char* field) { return Contains(fields, field); });
  return shows_version ? Scrutiny::kTimes : Scrutiny::kExistence;
}

}  // namespace

Json JsonApi::Describe(const Bucket& bucket, Object object, const http::Request& request) const {
  backend_.objects.AddHashes(bucket, {&object, 1}, HashDemandOf(request.Query("fields")));
  return ObjectJson(object, request.Origin());
}

JsonApi::Answer JsonApi::ListObjects(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  ASSIGN_OR_RETURN(const ListQuery query, ListQueryOf(call.request));
  ASSIGN_OR_RETURN(ObjectStore::Page page,
                   backend_.objects.List(bucket, query, ScrutinyOf(call.request.Query("fields"))));
  backend_.objects.AddHashes(bucket, page.objects, HashDemandOf(call.request.Query("fields")));
  Json json = {{"kind", "storage#objects"}};
  for (const Object& object : page.objects)
    json["items"].push_back(ObjectJson(object, call.request.Origin()));
  if (!page.prefixes.empty()) json["prefixes"] = page.prefixes;
  if (query.include_skipped) {
    for (const Skipped& skipped : page.skipped) json["skipped"].push_back(SkippedJson(skipped));
  }
  if (!page.next.empty()) json["nextPageToken"] = Base64UrlEncode(page.next);
  return http::JsonResponse(json);
}

JsonApi::Answer JsonApi::GetObject(const Call& call) const {
  if (call.request.Query("alt") == "media") return GetContent(call);
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  ASSIGN_OR_RETURN(auto opened,
                   OpenIfModified(backend_.objects, bucket, call.names[1], call.request));
  if (!opened) return http::Response{.status = 304};
  return http::JsonResponse(Describe(bucket, std::move(opened->object), call.request));
}

JsonApi::Answer JsonApi::GetContent(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  return Download(backend_.objects, bucket, call.names[1], call.request, Api::kJson);
}

JsonApi::Answer JsonApi::UpdateObject(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Preconditions conditions,
                   ConditionsForChange(backend_.objects, bucket, call.names[1], call.request));
  ASSIGN_OR_RETURN(const Json resource, call.request.ReadJson());
  ASSIGN_OR_RETURN(const Json given, WritableAttributes(resource));
  const bool replace = call.request.method == "PUT";
  ASSIGN_OR_RETURN(Object object, backend_.objects.Update(bucket, call.names[1], conditions,
                                                          [&](Json& attributes) {
                                                            if (replace)
                                                              attributes = Json::object();
                                                            attributes.merge_patch(given);
                                                          }));
  return http::JsonResponse(Describe(bucket, std::move(object), call.request));
}

JsonApi::Answer JsonApi::DeleteObject(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Preconditions conditions,
                   ConditionsForChange(backend_.objects, bucket, call.names[1], call.request));
  RETURN_IF_ERROR(
      backend_.objects.Delete(bucket, call.names[1], conditions, call.client.requester));
  return http::Response{.status = 204};
}

JsonApi::Answer JsonApi::DeleteFolder(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  if (!call.request.query.contains("prefix"))
    return InvalidArgument("Name the folder in `prefix`, which is empty for the whole bucket.");
  RETURN_IF_ERROR(backend_.objects.DeleteFolder(bucket, call.request.Query("prefix")));
  return http::Response{.status = 204};
}

}  // namespace shunter::storage
