#include "services/storage/conditions.h"
#include "services/storage/json/json_api.h"
#include "services/storage/settings.h"

namespace shunter::storage {

StatusOr<Json> JsonApi::Concatenate(std::span<const Content> sources, const std::string& bucket,
                                    Json resource, const http::Request& request) const {
  ASSIGN_OR_RETURN(const Bucket target, backend_.buckets->Open(bucket));
  ASSIGN_OR_RETURN(
      const UploadOrder order,
      UploadOrder::Make(*backend_.buckets, backend_.objects, target, std::move(resource), request));
  ASSIGN_OR_RETURN(Object object, backend_.copier.Concatenate(sources, order));
  return Describe(target, std::move(object), request);
}

StatusOr<Content> JsonApi::OpenSource(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Preconditions conditions,
                   PreconditionsOf(call.request.query, Subject::kSource));
  return backend_.copier.OpenSource(bucket, call.names[1], conditions);
}

StatusOr<Json> JsonApi::CopyObject(const Content& source, const std::string& bucket,
                                   const std::string& name, const http::Request& request) const {
  ASSIGN_OR_RETURN(const std::string text, request.body->ReadAll(http::kLargestRequest));
  // Go's clients write null for a copy that changes nothing.
  const bool is_empty = Trim(text).empty() || Trim(text) == "null";
  ASSIGN_OR_RETURN(const Json body, is_empty ? Json::object() : ParseJsonObject(text));
  ASSIGN_OR_RETURN(const Json given, WritableAttributes(body));
  Json resource = source.Source().Attributes();
  resource.update(given);
  resource["name"] = name;
  return Concatenate({&source, 1}, bucket, std::move(resource), request);
}

StatusOr<Json> JsonApi::CopyObject(const Call& call) const {
  ASSIGN_OR_RETURN(const Content source, OpenSource(call));
  return CopyObject(source, call.names[2], call.names[3], call.request);
}

JsonApi::Answer JsonApi::Copy(const Call& call) const {
  ASSIGN_OR_RETURN(const Json object, CopyObject(call));
  return http::JsonResponse(object);
}

JsonApi::Answer JsonApi::Rewrite(const Call& call) const {
  ASSIGN_OR_RETURN(const Json object, CopyObject(call));
  return http::JsonResponse({{"kind", "storage#rewriteResponse"},
                             {"done", true},
                             {"objectSize", object["size"]},
                             {"totalBytesRewritten", object["size"]},
                             {"resource", object}});
}

JsonApi::Answer JsonApi::Move(const Call& call) const {
  const std::string& bucket_name = call.names[0];
  const std::string& source = call.names[1];
  if (source == call.names[2]) return InvalidArgument("An object cannot be moved onto itself.");
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(bucket_name));
  ASSIGN_OR_RETURN(const Content content, OpenSource(call));
  const Preconditions unchanged{.generation_match = content.Source().facts.generation()};
  ASSIGN_OR_RETURN(const Json object,
                   CopyObject(content, bucket_name, call.names[2], call.request));
  RETURN_IF_ERROR(backend_.objects.Delete(bucket, source, unchanged, call.client.requester));
  return http::JsonResponse(object);
}

JsonApi::Answer JsonApi::Compose(const Call& call) const {
  ASSIGN_OR_RETURN(const Bucket bucket, backend_.buckets->Open(call.names[0]));
  ASSIGN_OR_RETURN(const Json body, call.request.ReadJson());
  const Json& wanted = JsonField(body, "sourceObjects");
  if (!wanted.is_array() || wanted.empty() || wanted.size() > Copier::kMaxComposeSources) {
    return InvalidArgument("sourceObjects must list 1 to {} objects.", Copier::kMaxComposeSources);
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
    ASSIGN_OR_RETURN(Content content,
                     backend_.copier.OpenSource(bucket, JsonString(source, "name"), conditions));
    sources.push_back(std::move(content));
  }
  // Clients send the destination as they last saw it, so its hashes are not a promise.
  ASSIGN_OR_RETURN(Json resource, WritableAttributes(JsonField(body, "destination")));
  resource["name"] = call.names[1];
  ASSIGN_OR_RETURN(const Json object,
                   Concatenate(sources, bucket.Name(), std::move(resource), call.request));
  if (JsonField(body, "deleteSourceObjects") == true) {
    for (const Content& source : sources) {
      // One that has changed since, or is the destination itself, stays.
      backend_.objects
          .Delete(bucket, source.Source().name, {.generation = source.Source().facts.generation()},
                  call.client.requester)
          .IgnoreError();
    }
  }
  return http::JsonResponse(object);
}

}  // namespace shunter::storage
