#include "services/storage/bucket_resource.h"

#include "api/resource/names.h"
#include "base/clock.h"
#include "services/storage/settings.h"

namespace shunter::storage {

StatusOr<Json> BucketJson(const Buckets& buckets, const std::string& name,
                          const http::Request& request) {
  ASSIGN_OR_RETURN(const Bucket bucket, buckets.Open(name));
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
  // The SDK warns of a pipeline's root, or refuses it, unless its bucket is its own project's.
  json["projectNumber"] = resource::ProjectNumber(buckets.DefaultProject());
  json.merge_patch(buckets.Attributes(name));
  return json;
}

Status MakeBucket(Buckets& buckets, const std::string& name, const Json& resource,
                  const std::string& project, const Buckets::Owner& owner) {
  ASSIGN_OR_RETURN(const Json given, BucketAttributes(resource));
  Json attributes = Json::object();
  attributes.merge_patch(given);  // Drops the nulls.
  // The SDK stages into a bucket that it made only if this is its own project's.
  if (!project.empty()) attributes["projectNumber"] = resource::ProjectNumber(project);
  return buckets.Create(name, attributes, owner);
}

}  // namespace shunter::storage
