#include "services/storage/storage_api.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

constexpr size_t kMaxComposeSources = 32;

}  // namespace

StatusOr<Json> StorageApi::Concatenate(const std::vector<Content>& sources,
                                       const UploadOrder& order, const http::Request& request) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(order.bucket));
  // Clients wait only a minute for a copy, so MD5 is left to Describe(), which has a budget.
  ASSIGN_OR_RETURN(const auto content, buckets_->Stage(bucket, /*with_md5=*/false));
  for (const Content& source : sources)
    RETURN_IF_ERROR(source.Read([&](std::string_view block) { return content->Append(block); }));
  ASSIGN_OR_RETURN(Object object, order.Fulfil(objects_, bucket, *content));
  if (sources.size() == 1 && sources[0].Source().facts.crc32c() == object.facts.crc32c()) {
    object.facts.set_md5(sources[0].Source().facts.md5());
  }
  return Describe(bucket, std::move(object), request);
}

StatusOr<Content> StorageApi::OpenSource(const Bucket& bucket, const std::string& name,
                                         const Preconditions& conditions) {
  return RetryWhileChanging([&](Growth growth) -> StatusOr<Content> {
    ASSIGN_OR_RETURN(OpenedObject opened,
                     public_->Has(bucket.Name())
                         ? public_->Fetch(bucket.Name(), name, conditions, uploads_folder_)
                         : objects_.Open(bucket, name, conditions));
    const ByteRange whole{.end = opened.object.facts.size()};
    return Content::Pin(std::move(opened), whole, growth);
  });
}

StatusOr<Content> StorageApi::OpenSource(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Preconditions conditions,
                   PreconditionsOf(call.request.query, Subject::kSource));
  return OpenSource(bucket, call.names[1], conditions);
}

StatusOr<Json> StorageApi::CopyObject(Content source, const std::string& bucket,
                                      const std::string& name, const http::Request& request) {
  ASSIGN_OR_RETURN(const Json body, request.ReadJson());
  ASSIGN_OR_RETURN(const Json given, WritableAttributes(body));
  Json resource = source.Source().Attributes();
  resource.update(given);
  resource["name"] = name;
  ASSIGN_OR_RETURN(const UploadOrder order,
                   UploadOrder::Make(bucket, std::move(resource), request.query, ""));
  std::vector<Content> sources;
  sources.push_back(std::move(source));
  return Concatenate(sources, order, request);
}

StatusOr<Json> StorageApi::CopyObject(const Call& call) {
  ASSIGN_OR_RETURN(Content source, OpenSource(call));
  return CopyObject(std::move(source), call.names[2], call.names[3], call.request);
}

StorageApi::Answer StorageApi::Copy(const Call& call) {
  ASSIGN_OR_RETURN(const Json object, CopyObject(call));
  return http::JsonResponse(object);
}

StorageApi::Answer StorageApi::Rewrite(const Call& call) {
  ASSIGN_OR_RETURN(const Json object, CopyObject(call));
  return http::JsonResponse({{"kind", "storage#rewriteResponse"},
                             {"done", true},
                             {"objectSize", object["size"]},
                             {"totalBytesRewritten", object["size"]},
                             {"resource", object}});
}

StorageApi::Answer StorageApi::Move(const Call& call) {
  const std::string& bucket_name = call.names[0];
  const std::string& source = call.names[1];
  if (source == call.names[2]) return InvalidArgument("An object cannot be moved onto itself.");
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(bucket_name));
  ASSIGN_OR_RETURN(Content content, OpenSource(call));
  const Preconditions unchanged{.generation_match = content.Source().facts.generation()};
  ASSIGN_OR_RETURN(const Json object,
                   CopyObject(std::move(content), bucket_name, call.names[2], call.request));
  RETURN_IF_ERROR(objects_.Delete(bucket, source, unchanged, call.requester));
  return http::JsonResponse(object);
}

StorageApi::Answer StorageApi::Compose(const Call& call) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Json body, call.request.ReadJson());
  const Json& wanted = JsonField(body, "sourceObjects");
  if (!wanted.is_array() || wanted.empty() || wanted.size() > kMaxComposeSources) {
    return InvalidArgument("sourceObjects must list 1 to {} objects.", kMaxComposeSources);
  }
  std::vector<Content> sources;
  for (const Json& source : wanted) {
    const auto given = [](int64_t number) {
      return number == 0 ? std::nullopt : std::optional(number);
    };
    const Preconditions conditions{
        .generation = given(JsonInt(source, "generation")),
        .generation_match =
            given(JsonInt(JsonField(source, "objectPreconditions"), "ifGenerationMatch"))};
    ASSIGN_OR_RETURN(Content content, OpenSource(bucket, JsonString(source, "name"), conditions));
    sources.push_back(std::move(content));
  }
  // Clients send the destination as they last saw it, so its hashes are not a promise.
  ASSIGN_OR_RETURN(Json resource, WritableAttributes(JsonField(body, "destination")));
  resource["name"] = call.names[1];
  ASSIGN_OR_RETURN(const UploadOrder order,
                   UploadOrder::Make(bucket.Name(), std::move(resource), call.request.query, ""));
  ASSIGN_OR_RETURN(const Json object, Concatenate(sources, order, call.request));
  if (JsonField(body, "deleteSourceObjects") == true) {
    for (const Content& source : sources) {
      // One that has changed since, or is the destination itself, stays.
      objects_
          .Delete(bucket, source.Source().name, {.generation = source.Source().facts.generation()},
                  call.requester)
          .IgnoreError();
    }
  }
  return http::JsonResponse(object);
}

}  // namespace shunter::storage
