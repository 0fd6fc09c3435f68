#pragma once

#include <string>

#include "base/json.h"
#include "services/storage/object_store.h"

namespace shunter::storage {

// What a client asked to have made of some content, whichever way the content comes.
struct UploadOrder {
  std::string bucket;
  // The object resource that was sent, with its name and type filled in.
  Json resource = Json::object();
  StringMap query;

  // Checks what can be checked before any content arrives.
  static StatusOr<UploadOrder> Make(const std::string& bucket, Json resource,
                                    const StringMap& query, const std::string& content_type);

  std::string Name() const { return JsonString(resource, "name"); }
  // Takes the hashes that an X-Goog-Hash header promises.
  void ExpectHashes(std::string_view header);
  bool NeedsMd5() const;

  // Publishes `content`, unless it differs from the hashes that the client promised.
  StatusOr<Object> Fulfil(ObjectStore& objects, const Bucket& target, StagedFile& content) const;
};

}  // namespace shunter::storage
