#include "api/resource/names.h"
#include "base/clock.h"
#include "services/storage/storage_api.h"
#include "services/storage/wire.h"

namespace shunter::storage {
namespace {

// Settings that would change what happens to data are refused, not silently dropped.
StatusOr<Json> BucketAttributes(const Json& resource) {
  for (const char* setting : {"versioning", "hierarchicalNamespace"}) {
    if (JsonField(JsonField(resource, setting), "enabled") == true) {
      return InvalidArgument("A bucket is a plain folder here, so it cannot have {}.", setting);
    }
  }
  Json attributes = Json::object();
  for (const char* name : {"location", "storageClass", "labels", "iamConfiguration", "lifecycle"}) {
    if (resource.contains(name)) attributes[name] = resource[name];
  }
  if (attributes.contains("location"))
    attributes["location"] = ToUpper(JsonString(attributes, "location"));
  return attributes;
}

}  // namespace

StatusOr<Json> StorageApi::BucketJson(const std::string& name, const http::Request& request) const {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets_->Open(name));
  ASSIGN_OR_RETURN(const Bucket::Node folder, bucket.OpenFolder(""));
  const std::string time = FormatTimestamp(folder.info.st_mtim.tv_sec * kSecond);
  Json json = {{"kind", "storage#bucket"},
               {"id", name},
               {"name", name},
               {"selfLink", Format("{}/storage/v1/b/{}", request.Origin(), name)},
               {"metageneration", "1"},
               {"etag", "CAE="},
               {"location", "US-CENTRAL1"},
               {"locationType", "region"},
               {"storageClass", "STANDARD"},
               {"timeCreated", time},
               {"updated", time}};
  json.merge_patch(buckets_->Attributes(name));
  return json;
}

StorageApi::Answer StorageApi::ListBuckets(const Call& call) {
  ASSIGN_OR_RETURN(const auto limit, NumberParameter(call.request.query, "maxResults"));
  ASSIGN_OR_RETURN(const Strings names, buckets_->Names());
  Json page = {{"kind", "storage#buckets"}};
  for (const std::string& name : names) {
    if (!name.starts_with(call.request.Query("prefix")) || name < call.request.Query("pageToken"))
      continue;
    if (limit > 0 && limit == JsonField(page, "items").size()) {
      page["nextPageToken"] = name;
      break;
    }
    if (StatusOr<Json> bucket = BucketJson(name, call.request); bucket.ok())
      page["items"].push_back(*std::move(bucket));
  }
  return http::JsonResponse(page);
}

StorageApi::Answer StorageApi::CreateBucket(const Call& call) {
  ASSIGN_OR_RETURN(const Json resource, call.request.ReadJson());
  ASSIGN_OR_RETURN(Json attributes, BucketAttributes(resource));
  // The SDK stages into a bucket that it made only if this is its own project's.
  if (const std::string project = call.request.Query("project"); !project.empty()) {
    attributes["projectNumber"] = resource::ProjectNumber(project);
  }
  const std::string name = JsonString(resource, "name");
  RETURN_IF_ERROR(buckets_->Create(name, attributes));
  return GetBucket({.request = call.request, .names = {name}});
}

StorageApi::Answer StorageApi::GetBucket(const Call& call) {
  ASSIGN_OR_RETURN(const Json bucket, BucketJson(call.names[0], call.request));
  return http::JsonResponse(bucket);
}

StorageApi::Answer StorageApi::PatchBucket(const Call& call) {
  RETURN_IF_ERROR(buckets_->Open(call.names[0]).status());
  ASSIGN_OR_RETURN(const Json resource, call.request.ReadJson());
  ASSIGN_OR_RETURN(const Json patch, BucketAttributes(resource));
  Json attributes = buckets_->Attributes(call.names[0]);
  attributes.merge_patch(patch);
  RETURN_IF_ERROR(buckets_->SetAttributes(call.names[0], attributes));
  return GetBucket(call);
}

StorageApi::Answer StorageApi::DeleteBucket(const Call& call) {
  RETURN_IF_ERROR(buckets_->Delete(call.names[0]));
  return http::Response{.status = 204};
}

// None can be made, but `gcloud storage rm -r` asks.
StorageApi::Answer StorageApi::ListManagedFolders(const Call& call) {
  RETURN_IF_ERROR(buckets_->Open(call.names[0]).status());
  return http::JsonResponse({{"kind", "storage#managedFolders"}});
}

StorageApi::Answer StorageApi::GetStorageLayout(const Call& call) {
  ASSIGN_OR_RETURN(const Json bucket, BucketJson(call.names[0], call.request));
  return http::JsonResponse({{"kind", "storage#storageLayout"},
                             {"bucket", call.names[0]},
                             {"location", JsonField(bucket, "location")},
                             {"locationType", "region"},
                             {"hierarchicalNamespace", {{"enabled", false}}}});
}

}  // namespace shunter::storage
