#include "services/storage/settings.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "services/storage/errors.h"

namespace shunter::storage {
namespace {

constexpr size_t kLargestAttributes = size_t{16} << 10U;

// Settings that are refused for one reason. Each list has a space between its names.
struct Refusal {
  std::string_view reason;
  // Fields of a resource, or parameters, that are refused unless they are off.
  std::string_view fields;
  // Headers, and parts of either API's paths.
  std::string_view others;
};

constexpr auto kRefusals = std::to_array<Refusal>({
    {.reason = "a job can change or delete any file through /gcs, so nothing can hold an object",
     .fields = "temporaryHold eventBasedHold defaultEventBasedHold retention retentionPolicy "
               "objectRetention enableObjectRetention",
     .others = "lockRetentionPolicy object-lock legal-hold x-goog-object-lock-mode "
               "x-goog-object-lock-retain-until-date x-goog-bucket-object-lock-enabled "
               "x-goog-bucket-retention-period"},
    {.reason = "a bucket is a plain folder, which keeps no replaced or deleted object",
     .fields = "versioning softDeletePolicy softDeleted restoreToken",
     .others = "restore bulkRestore"},
    {.reason = "a bucket is a plain folder, in which nothing is deleted or moved by age",
     .fields = "lifecycle"},
    {.reason = "a bucket is a plain folder, and objects are its files",
     .fields = "hierarchicalNamespace contexts",
     .others = "folders"},
    {.reason = "objects are plain files, which shunter does not encrypt",
     .fields = "encryption customerEncryption kmsKeyName destinationKmsKeyName",
     .others = "encryptionConfig x-goog-encryption-key x-goog-encryption-kms-key-name "
               "x-goog-copy-source-encryption-key"},
    {.reason = "a bucket is shared by all holders of a token or private to one, and nobody else "
               "can use it without a signed URL",
     .fields = "acl defaultObjectAcl ipFilter billing cors website",
     .others = "iam websiteConfig"},
    {.reason = "jobs use files through /gcs without the service knowing",
     .fields = "logging",
     .others = "notificationConfigs"},
});

bool Lists(std::string_view names, std::string_view name) {
  return !name.empty() && Contains(Format(" {} ", names), Format(" {} ", name));
}

const Refusal* RefusalOf(std::string_view name) {
  const auto* found = std::ranges::find_if(kRefusals, [&](const Refusal& refusal) {
    return Lists(refusal.fields, name) || Lists(refusal.others, name);
  });
  return found == kRefusals.end() ? nullptr : found;
}

// Clients turn a setting off with false, null, zero, an empty list, or an object of such values.
bool IsOff(const Json& value) {
  if (value.is_object()) return std::ranges::all_of(value, IsOff);
  if (value.is_string())
    return Lists("= =0 =false =disabled", "=" + ToLower(value.get<std::string>()));
  return value.empty() || value == false || value == 0;
}

Status CheckFields(const Json& resource) {
  if (!resource.is_object()) return OkStatus();
  for (const auto& [name, value] : resource.items()) {
    const auto has_it = [&name = name](const Refusal& refusal) {
      return Lists(refusal.fields, name);
    };
    if (std::ranges::any_of(kRefusals, has_it) && !IsOff(value)) return RefuseSetting(name);
  }
  return OkStatus();
}

// Copies the fields that `resource` has of `names`, each of which must be null or of `type`.
Status KeepFields(const Json& resource, std::string_view names, Json::value_t type, Json& kept) {
  for (const std::string& name : Split(names, ' ')) {
    if (!resource.contains(name)) continue;
    if (!resource[name].is_null() && resource[name].type() != type) {
      return InvalidArgument("The field {} must be {}.", name,
                             type == Json::value_t::object ? "a map" : "a string");
    }
    kept[name] = resource[name];
  }
  return OkStatus();
}

Status CheckKept(const Json& attributes) {
  const std::string storage_class = JsonString(attributes, "storageClass");
  if (!storage_class.empty() && !Lists("STANDARD NEARLINE COLDLINE ARCHIVE MULTI_REGIONAL REGIONAL "
                                       "DURABLE_REDUCED_AVAILABILITY",
                                       ToUpper(storage_class))) {
    return InvalidArgument(
        "The storage class must be STANDARD, NEARLINE, COLDLINE or ARCHIVE, not {}.",
        Quoted(storage_class));
  }
  if (const std::string time = JsonString(attributes, "customTime");
      !time.empty() && !ParseTimestamp(time))
    return InvalidArgument("The custom time {} is not in the form of RFC 3339.", Quoted(time));
  if (const std::string prevention =
          JsonString(JsonField(attributes, "iamConfiguration"), "publicAccessPrevention");
      !prevention.empty() && !Lists("enforced inherited unspecified", prevention)) {
    return InvalidArgument("publicAccessPrevention must be enforced or inherited, not {}.",
                           Quoted(prevention));
  }
  if (DumpJson(attributes).size() > kLargestAttributes)
    return InvalidArgument("The metadata is over the limit of {} bytes.", kLargestAttributes);
  return OkStatus();
}

// These grant nothing to anyone outside the project, which is how it is for every object here.
Status CheckPredefinedAcl(const std::string& name, const std::string& value) {
  if (value.empty() || Lists("private projectprivate bucketownerread bucketownerfullcontrol",
                             ToLower(ReplaceAll(value, "-", ""))))
    return OkStatus();
  return InvalidArgument("shunter does not support {} {}: {}. Leave it out.", name, Quoted(value),
                         RefusalOf("acl")->reason);
}

}  // namespace

StatusOr<Json> WritableAttributes(const Json& resource) {
  RETURN_IF_ERROR(CheckFields(resource));
  Json attributes = Json::object();
  RETURN_IF_ERROR(KeepFields(resource,
                             "cacheControl contentDisposition contentEncoding contentLanguage "
                             "contentType customTime storageClass",
                             Json::value_t::string, attributes));
  RETURN_IF_ERROR(KeepFields(resource, "metadata", Json::value_t::object, attributes));
  if (JsonField(attributes, "metadata").is_object()) {
    for (Json& value : attributes["metadata"]) {
      if (!value.is_string() && !value.is_null()) value = DumpJson(value);
    }
  }
  RETURN_IF_ERROR(CheckKept(attributes));
  return attributes;
}

StatusOr<Json> BucketAttributes(const Json& resource) {
  RETURN_IF_ERROR(CheckFields(resource));
  Json attributes = Json::object();
  // On Google these decide where and at what price data is kept, or take public access away.
  RETURN_IF_ERROR(
      KeepFields(resource, "location storageClass rpo", Json::value_t::string, attributes));
  RETURN_IF_ERROR(KeepFields(resource, "labels iamConfiguration customPlacementConfig autoclass",
                             Json::value_t::object, attributes));
  // Earlier versions stored rules, which a client must be able to remove.
  if (resource.contains("lifecycle")) attributes["lifecycle"] = nullptr;
  for (const char* name : {"location", "storageClass"}) {
    if (const std::string value = JsonString(attributes, name); value.empty()) {
      attributes.erase(name);
    } else {
      attributes[name] = ToUpper(value);
    }
  }
  RETURN_IF_ERROR(CheckKept(attributes));
  return attributes;
}

Status CheckRequestSettings(const http::Request& request) {
  RETURN_IF_ERROR(CheckFields(request.query));
  for (const char* name :
       {"predefinedAcl", "destinationPredefinedAcl", "predefinedDefaultObjectAcl"})
    RETURN_IF_ERROR(CheckPredefinedAcl(name, request.Query(name)));
  for (const auto& [name, value] : request.headers) {
    if (name.starts_with("x-goog-") && IsRefusedSetting(name) && !IsOff(value))
      return RefuseSetting(name);
  }
  return CheckPredefinedAcl("x-goog-acl", request.Header("x-goog-acl"));
}

Status RefuseSetting(std::string_view name) {
  const Refusal* refusal = RefusalOf(name);
  // The status is 400, since gsutil and gcloud would retry a 501 for minutes.
  return WithXmlCode(
      "NotImplemented",
      InvalidArgument("shunter does not support {}{}{}. Leave it out.", Quoted(name),
                      refusal == nullptr ? "" : ": ", refusal == nullptr ? "" : refusal->reason));
}

bool IsRefusedSetting(std::string_view name) { return RefusalOf(name) != nullptr; }

}  // namespace shunter::storage
