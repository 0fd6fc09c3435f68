#include "services/storage/wire.h"

#include "base/clock.h"
#include "base/encoding.h"

namespace shunter::storage {
namespace {

constexpr int64_t kUnaskedHashBudget = int64_t{1} << 30U;
constexpr size_t kLargestAttributes = size_t{16} << 10U;

std::string_view ReasonOf(int http_status) {
  switch (http_status) {
    case 400:
      return "invalid";
    case 401:
    case 403:
      return "forbidden";
    case 404:
      return "notFound";
    case 409:
      return "conflict";
    case 412:
      return "conditionNotMet";
    case 416:
      return "requestedRangeNotSatisfiable";
    default:
      return "backendError";
  }
}

std::string_view Explanation(Obstacle obstacle) {
  switch (obstacle) {
    case Obstacle::kIllegalName:
      return "its name is not UTF-8 or has a line break";
    case Obstacle::kLongName:
      return "its name is over 1,024 bytes long";
    case Obstacle::kUnreadable:
      return "the service may not read it";
    case Obstacle::kLink:
      return "it is a link that leads to no file of the bucket";
    default:
      return "it is a pipe, a socket or a device";
  }
}

}  // namespace

Json SkippedJson(const Skipped& skipped) {
  return {{"name", ToUtf8(skipped.name)},
          {"reason", Explanation(skipped.obstacle)},
          {"hasContent",
           skipped.obstacle != Obstacle::kLink && skipped.obstacle != Obstacle::kSpecialFile}};
}

Json ObjectJson(const Object& object, const std::string& origin) {
  const ObjectIndexEntry& facts = object.facts;
  const std::string path =
      Format("storage/v1/b/{}/o/{}", object.bucket, PercentEncode(object.name));
  const std::string time = FormatTimestamp(facts.modified_nanos());
  Json json = {
      {"kind", "storage#object"},
      {"id", Format("{}/{}/{}", object.bucket, object.name, facts.generation())},
      {"selfLink", Format("{}/{}", origin, path)},
      {"mediaLink",
       Format("{}/download/{}?generation={}&alt=media", origin, path, facts.generation())},
      {"bucket", object.bucket},
      {"name", object.name},
      {"generation", std::to_string(facts.generation())},
      {"metageneration", std::to_string(facts.metageneration())},
      {"size", std::to_string(facts.size())},
      {"contentType", "application/octet-stream"},
      {"storageClass", "STANDARD"},
      {"etag", ETagOf(object)},
      {"timeCreated", time},
      {"updated", time},
  };
  json.update(object.Attributes());
  if (facts.has_crc32c()) json["crc32c"] = EncodeCrc32c(facts.crc32c());
  if (!facts.md5().empty()) json["md5Hash"] = Base64Encode(facts.md5());
  return json;
}

std::string ETagOf(const Object& object) {
  return Base64UrlEncode(
      Format("{:x}.{:x}", object.facts.generation(), object.facts.metageneration()));
}

StatusOr<Json> WritableAttributes(const Json& resource) {
  Json attributes = Json::object();
  for (const std::string name :
       {"cacheControl", "contentDisposition", "contentEncoding", "contentLanguage", "contentType",
        "customTime", "metadata", "storageClass"}) {
    if (!resource.contains(name)) continue;
    const Json& value = resource[name];
    if (!value.is_null() && (name == "metadata" ? !value.is_object() : !value.is_string())) {
      return InvalidArgument("The object's {} must be {}.", name,
                             name == "metadata" ? "a map" : "a string");
    }
    attributes[name] = value;
  }
  if (JsonField(attributes, "metadata").is_object()) {
    for (Json& value : attributes["metadata"]) {
      if (!value.is_string() && !value.is_null()) value = DumpJson(value);
    }
  }
  if (DumpJson(attributes).size() > kLargestAttributes) {
    return InvalidArgument("The object's metadata is over the limit of {} bytes.",
                           kLargestAttributes);
  }
  return attributes;
}

StatusOr<std::optional<int64_t>> NumberParameter(const StringMap& query, const std::string& name) {
  const std::string text = Lookup(query, name);
  const std::optional<int64_t> number = ParseInt(text);
  if (text.empty() || number) return number;
  return InvalidArgument("The parameter {} must be a whole number, not {}.", name, Quoted(text));
}

StatusOr<Preconditions> PreconditionsOf(const StringMap& query, Subject subject) {
  const bool source = subject == Subject::kSource;
  const std::string prefix = source ? "ifSource" : "if";
  Preconditions conditions;
  ASSIGN_OR_RETURN(conditions.generation,
                   NumberParameter(query, source ? "sourceGeneration" : "generation"));
  if (conditions.generation == 0) conditions.generation.reset();
  ASSIGN_OR_RETURN(conditions.generation_match, NumberParameter(query, prefix + "GenerationMatch"));
  ASSIGN_OR_RETURN(conditions.generation_not_match,
                   NumberParameter(query, prefix + "GenerationNotMatch"));
  ASSIGN_OR_RETURN(conditions.metageneration_match,
                   NumberParameter(query, prefix + "MetagenerationMatch"));
  ASSIGN_OR_RETURN(conditions.metageneration_not_match,
                   NumberParameter(query, prefix + "MetagenerationNotMatch"));
  return conditions;
}

ObjectStore::HashDemand HashDemandOf(std::string_view fields) {
  const std::string list = Format(",{},", fields);
  if (fields.empty() || Contains(list, "*") || Contains(list, ",items,") ||
      Contains(list, ",resource,")) {
    return {.crc32c = true, .md5 = true, .byte_budget = kUnaskedHashBudget};
  }
  return {.crc32c = Contains(fields, "crc32c"), .md5 = Contains(fields, "md5Hash")};
}

http::Response StorageError(const Status& error) {
  int status = http::HttpStatusOf(error.code());
  if (absl::IsFailedPrecondition(error)) status = 412;
  if (absl::IsOutOfRange(error)) status = 416;
  if (absl::IsResourceExhausted(error)) status = 507;  // Clients would retry a 429 for minutes.
  Json body = http::ErrorBody(error, status);
  body["error"]["errors"] = Json::array(
      {{{"domain", "global"}, {"reason", ReasonOf(status)}, {"message", MessageOf(error)}}});
  return http::JsonResponse(body, status);
}

}  // namespace shunter::storage
