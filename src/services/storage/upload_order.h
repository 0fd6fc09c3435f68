#pragma once

#include <string>

#include "base/json.h"
#include "services/storage/buckets.h"
#include "services/storage/object_store.h"

namespace shunter::storage {

// What a client asked to have made of some content, whichever way the content comes.
struct UploadOrder {
  std::string bucket;
  // The object resource that was sent, with its name and type filled in.
  Json resource = Json::object();
  // The request's parameters and conditions, and its headers that limit the content.
  StringMap query;

  // Checks what can be checked before any content arrives. `resource` has the object's name.
  static StatusOr<UploadOrder> Make(const Buckets& buckets, ObjectStore& objects,
                                    const Bucket& bucket, Json resource,
                                    const http::Request& request);
  // Adds the order to a stored record, and reads it back.
  void SaveIn(Json& record) const;
  static UploadOrder SavedIn(const Json& record);

  std::string Name() const { return JsonString(resource, "name"); }
  // Takes the hashes that the request's headers promise of the whole content.
  void ExpectHashes(const http::Request& request);
  bool NeedsMd5() const;

  // Appends `body` to `content`, and keeps what arrived even if that fails.
  Status Receive(http::Reader& body, StagedFile& content) const;
  // Fails if `content` differs from what the client promised.
  Status Verify(StagedFile& content) const;
  // Verifies `content`, and publishes it.
  StatusOr<Object> Fulfil(ObjectStore& objects, const Bucket& target, StagedFile& content) const;
  // All of that for content that comes in one request.
  StatusOr<Object> FulfilFrom(http::Reader& body, const Buckets& buckets, ObjectStore& objects,
                              const Bucket& target) const;
};

// OK if nothing was promised.
Status CheckHash(std::string_view kind, const std::string& promised, const std::string& actual);

}  // namespace shunter::storage
