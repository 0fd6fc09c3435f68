#include "base/encoding.h"
#include "services/storage/bucket_policy.h"
#include "services/storage/bucket_resource.h"
#include "services/storage/conditions.h"
#include "services/storage/json/json_api.h"
#include "services/storage/settings.h"

namespace shunter::storage {
namespace {

// The bucket, unless the request's conditions on its metageneration fail.
StatusOr<Json> MatchingBucket(const Buckets& buckets, const std::string& name,
                              const http::Request& request) {
  ASSIGN_OR_RETURN(Json bucket, BucketJson(buckets, name, request));
  ASSIGN_OR_RETURN(const Preconditions conditions, PreconditionsOf(request.query));
  const int64_t actual = JsonInt(bucket, "metageneration");
  if (conditions.metageneration_match.value_or(actual) == actual &&
      conditions.metageneration_not_match != actual)
    return bucket;
  return FailedPrecondition(
      "At least one of the pre-conditions you specified did not hold: the bucket has "
      "metageneration {}.",
      actual);
}

}  // namespace

JsonApi::Answer JsonApi::ListBuckets(const Call& call) const {
  ASSIGN_OR_RETURN(const auto limit, NumberParameter(call.request.query, "maxResults"));
  ASSIGN_OR_RETURN(const Strings names, backend_.BucketsOf(call.client));
  Json page = {{"kind", "storage#buckets"}};
  for (const std::string& name : names) {
    if (!name.starts_with(call.request.Query("prefix")) || name < call.request.Query("pageToken"))
      continue;
    if (limit > 0 && limit == JsonField(page, "items").size()) {
      page["nextPageToken"] = name;
      break;
    }
    if (StatusOr<Json> bucket = BucketJson(*backend_.buckets, name, call.request); bucket.ok())
      page["items"].push_back(*std::move(bucket));
  }
  return http::JsonResponse(page);
}

JsonApi::Answer JsonApi::CreateBucket(const Call& call) const {
  ASSIGN_OR_RETURN(const Json resource, call.request.ReadJson());
  const std::string name = JsonString(resource, "name");
  if (IsModelsBucket(name)) RETURN_IF_ERROR(backend_.Authorize(call.client, name, Use::kManage));
  const bool is_private = IsPrivateAcl(call.request.Query("predefinedAcl")).value_or(false);
  RETURN_IF_ERROR(MakeBucket(*backend_.buckets, name, resource, call.request.Query("project"),
                             {.member = call.client.member, .is_private = is_private}));
  return http::Respond(BucketJson(*backend_.buckets, name, call.request));
}

JsonApi::Answer JsonApi::GetBucket(const Call& call) const {
  return http::Respond(MatchingBucket(*backend_.buckets, call.names[0], call.request));
}

JsonApi::Answer JsonApi::UpdateBucket(const Call& call) const {
  const std::string& name = call.names[0];
  ASSIGN_OR_RETURN(const Json resource, call.request.ReadJson());
  ASSIGN_OR_RETURN(const Json patch, BucketAttributes(resource));
  const MutexLock lock(bucket_update_mutex_);
  ASSIGN_OR_RETURN(const Json before, MatchingBucket(*backend_.buckets, name, call.request));
  if (patch.contains("location") && patch["location"] != before["location"])
    return InvalidArgument("A bucket's location cannot be changed.");
  if (const std::optional<bool> is_private = IsPrivateAcl(call.request.Query("predefinedAcl"))) {
    ASSIGN_OR_RETURN(Buckets::Owner owner, backend_.buckets->OwnerOf(name));
    owner.is_private = *is_private;
    RETURN_IF_ERROR(backend_.buckets->SetOwner(name, owner));
  }
  Json attributes = backend_.buckets->Attributes(name);
  if (call.request.method == "PUT") {
    for (const char* replaced : {"labels", "lifecycle", "iamConfiguration", "autoclass"})
      attributes.erase(replaced);
  }
  attributes.merge_patch(patch);
  const std::string metageneration = std::to_string(JsonInt(before, "metageneration") + 1);
  attributes.update({{"metageneration", metageneration}, {"etag", Base64Encode(metageneration)}});
  RETURN_IF_ERROR(backend_.buckets->SetAttributes(name, attributes));
  return http::Respond(BucketJson(*backend_.buckets, name, call.request));
}

JsonApi::Answer JsonApi::DeleteBucket(const Call& call) const {
  RETURN_IF_ERROR(MatchingBucket(*backend_.buckets, call.names[0], call.request).status());
  RETURN_IF_ERROR(backend_.buckets->Delete(call.names[0]));
  return http::Response{.status = 204};
}

JsonApi::Answer JsonApi::GetPolicy(const Call& call) const {
  RETURN_IF_ERROR(backend_.buckets->Open(call.names[0]).status());
  ASSIGN_OR_RETURN(const Buckets::Owner owner, backend_.buckets->OwnerOf(call.names[0]));
  return http::JsonResponse(PolicyOf(call.names[0], owner));
}

JsonApi::Answer JsonApi::SetPolicy(const Call& call) const {
  const std::string& name = call.names[0];
  ASSIGN_OR_RETURN(const Json policy, call.request.ReadJson());
  const MutexLock lock(bucket_update_mutex_);
  RETURN_IF_ERROR(backend_.buckets->Open(name).status());
  ASSIGN_OR_RETURN(const Buckets::Owner before, backend_.buckets->OwnerOf(name));
  ASSIGN_OR_RETURN(const Buckets::Owner after, OwnerByPolicy(policy, before));
  if (after.member != before.member) {
    RETURN_IF_ERROR(rpc::Authorize(call.client.AsCaller(),
                                   {.what = Format("give gs://{} another owner", name)}));
  }
  RETURN_IF_ERROR(backend_.buckets->SetOwner(name, after));
  return http::JsonResponse(PolicyOf(name, after));
}

// None can be made, but `gcloud storage rm -r` asks.
JsonApi::Answer JsonApi::ListManagedFolders(const Call& call) const {
  RETURN_IF_ERROR(backend_.buckets->Open(call.names[0]).status());
  return http::JsonResponse({{"kind", "storage#managedFolders"}});
}

JsonApi::Answer JsonApi::GetStorageLayout(const Call& call) const {
  ASSIGN_OR_RETURN(const Json bucket, BucketJson(*backend_.buckets, call.names[0], call.request));
  return http::JsonResponse({{"kind", "storage#storageLayout"},
                             {"bucket", call.names[0]},
                             {"location", JsonField(bucket, "location")},
                             {"locationType", "region"},
                             {"hierarchicalNamespace", {{"enabled", false}}}});
}

}  // namespace shunter::storage
