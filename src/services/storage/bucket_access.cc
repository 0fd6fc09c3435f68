#include "services/storage/bucket_access.h"

#include "api/spec/config.h"
#include "api/spec/owners.h"

namespace shunter::storage {

Status AuthorizeUse(const Buckets& buckets, const rpc::Caller& caller, const std::string& bucket,
                    Use use, std::string_view upload) {
  if (caller.IsAdministrator() || bucket.empty()) return OkStatus();
  if (buckets.IsStrayLink(bucket)) {
    return rpc::Authorize(
        caller, {.what = Format("use gs://{}, a link that is not in the configuration", bucket)});
  }
  if (bucket == spec::kCodeBucket && use == Use::kWrite &&
      !upload.starts_with(spec::CodeFolderOf(caller.member) + "/")) {
    return rpc::Authorize(caller, {.what = Format("change gs://{}, but for uploads to {}/", bucket,
                                                  spec::CodeFolderOf(caller.member))});
  }
  if (IsModelsBucket(bucket) && use != Use::kRead)
    return rpc::Authorize(caller,
                          {.what = Format("change gs://{}, which is the registry's", bucket)});
  ASSIGN_OR_RETURN(const Buckets::Owner owner, buckets.OwnerOf(bucket));
  const bool is_open = !owner.is_private && use != Use::kManage;
  return rpc::Authorize(
      caller,
      {.allowed = is_open ? rpc::Allowed::kMembers : rpc::Allowed::kOwner,
       .what = Format("{} bucket gs://{}",
                      owner.is_private ? "use the private" : "change or delete the", bucket),
       .owner = owner.member});
}

bool IsCommonBucket(std::string_view bucket) {
  // The third holds Tensorboards' images, and the SDK stages in the last.
  return bucket == spec::kDefaultBucket || bucket == spec::kCodeBucket ||
         bucket == "shunter-tensorboard" || MatchesWildcard(bucket, "*-vertex-staging-*");
}

bool IsModelsBucket(std::string_view bucket) {
  return ConsumePrefix(bucket, kModelsBucket) &&
         (bucket.empty() || bucket.starts_with("-private-"));
}

std::string BucketOfUri(std::string_view uri) {
  ConsumePrefix(uri, "gs://");
  const std::string path = AbsolutePath(Format("/{}", uri));
  return std::string(Cut(std::string_view(path).substr(1), "/").first);
}

}  // namespace shunter::storage
