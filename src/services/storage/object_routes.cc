#include "base/encoding.h"
#include "services/storage/download.h"
#include "services/storage/storage_api.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

StatusOr<ListQuery> ListQueryOf(const http::Request& request) {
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

// Nothing if the client already has this version: on a read, a "not match" that fails means that.
StatusOr<std::optional<OpenedObject>> OpenIfModified(ObjectStore& objects, const Bucket& bucket,
                                                     const std::string& name,
                                                     const http::Request& request) {
  ASSIGN_OR_RETURN(const Preconditions all, PreconditionsOf(request.query));
  // Reading a whole file for each of its ranges would take quadratic time.
  const Scrutiny scrutiny = request.Header("range").empty() ? Scrutiny::kContent : Scrutiny::kTimes;
  ASSIGN_OR_RETURN(OpenedObject opened,
                   objects.Open(bucket, name,
                                {.generation = all.generation,
                                 .generation_match = all.generation_match,
                                 .metageneration_match = all.metageneration_match},
                                scrutiny));
  const auto names_it = [&](std::string_view header) {
    return Contains(header, ETagOf(opened.object)) || header == "*";
  };
  if (const std::string wanted = request.Header("if-match"); !wanted.empty() && !names_it(wanted)) {
    return FailedPrecondition("The object's ETag is not the one in If-Match.");
  }
  if (!all.Check(&opened.object).ok() || names_it(request.Header("if-none-match")))
    return std::nullopt;
  return opened;
}

}  // namespace

Json StorageApi::Describe(const Bucket& bucket, Object object, const http::Request& request) {
  objects_.AddHashes(bucket, {&object, 1}, HashDemandOf(request.Query("fields")));
  return ObjectJson(object, request.Origin());
}

StorageApi::Answer StorageApi::ListObjects(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  ASSIGN_OR_RETURN(const ListQuery query, ListQueryOf(call.request));
  ASSIGN_OR_RETURN(ObjectStore::Page page,
                   objects_.List(bucket, query, ScrutinyOf(call.request.Query("fields"))));
  objects_.AddHashes(bucket, page.objects, HashDemandOf(call.request.Query("fields")));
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

StorageApi::Answer StorageApi::GetObject(const Call& call) {
  if (call.request.Query("alt") == "media") return GetContent(call);
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  ASSIGN_OR_RETURN(auto opened, OpenIfModified(objects_, bucket, call.names[1], call.request));
  if (!opened) return http::Response{.status = 304};
  return http::JsonResponse(Describe(bucket, std::move(opened->object), call.request));
}

StorageApi::Answer StorageApi::GetContent(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  Answer answer = RetryWhileChanging([&](Growth growth) -> Answer {
    ASSIGN_OR_RETURN(auto opened, OpenIfModified(objects_, bucket, call.names[1], call.request));
    if (!opened) return http::Response{.status = 304};
    return Download(*std::move(opened), call.request, growth);
  });
  // Google's clients wait and try again after this code.
  if (absl::IsAborted(answer.status())) return Unavailable("{}", MessageOf(answer.status()));
  return answer;
}

StorageApi::Answer StorageApi::UpdateObject(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(call.request.query));
  ASSIGN_OR_RETURN(const Json resource, call.request.ReadJson());
  ASSIGN_OR_RETURN(const Json given, WritableAttributes(resource));
  const bool replace = call.request.method == "PUT";
  ASSIGN_OR_RETURN(Object object,
                   objects_.Update(bucket, call.names[1], conditions, [&](Json& attributes) {
                     if (replace) attributes = Json::object();
                     attributes.merge_patch(given);
                   }));
  return http::JsonResponse(Describe(bucket, std::move(object), call.request));
}

StorageApi::Answer StorageApi::DeleteObject(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(call.request.query));
  RETURN_IF_ERROR(objects_.Delete(bucket, call.names[1], conditions, call.requester));
  return http::Response{.status = 204};
}

StorageApi::Answer StorageApi::DeleteFolder(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  if (!call.request.query.contains("prefix"))
    return InvalidArgument("Name the folder in `prefix`, which is empty for the whole bucket.");
  RETURN_IF_ERROR(objects_.DeleteFolder(bucket, call.request.Query("prefix")));
  return http::Response{.status = 204};
}

}  // namespace shunter::storage
