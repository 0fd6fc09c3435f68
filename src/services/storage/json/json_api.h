#pragma once

#include <string>

#include "net/http/message.h"
#include "services/storage/backend.h"

namespace shunter::storage {

// Cloud Storage's JSON API. Thread-safe. json_api.cc has the routes, and each `*_routes.cc` answers
// one group of them.
class JsonApi {
 public:
  using Answer = StatusOr<http::Response>;

  explicit JsonApi(Backend* backend) : backend_(*backend) {}

  static bool HasPath(std::string_view path);
  // "" if it names none.
  static std::string BucketInPath(std::string_view path);
  Answer Route(const http::Request& request, const Client& client) const;

 private:
  // A request, and what its path names.
  struct Call {
    const http::Request& request;
    // The decoded `*` segments of the route: the bucket first, then the object, then any others.
    Strings names;
    const Client& client;
  };

  Status Authorize(const Call& call, Answer (JsonApi::*answer)(const Call&) const) const;
  // Answers a call that names a public bucket, and passes any other to `answer`.
  Answer Dispatch(const Call& call, Answer (JsonApi::*answer)(const Call&) const) const;

  Answer ListBuckets(const Call& call) const;
  Answer CreateBucket(const Call& call) const;
  Answer GetBucket(const Call& call) const;
  Answer UpdateBucket(const Call& call) const;
  Answer DeleteBucket(const Call& call) const;
  Answer GetPolicy(const Call& call) const;
  Answer SetPolicy(const Call& call) const;
  Answer GetStorageLayout(const Call& call) const;
  Answer ListManagedFolders(const Call& call) const;

  Answer ListObjects(const Call& call) const;
  Answer GetObject(const Call& call) const;
  Answer GetContent(const Call& call) const;
  Answer UpdateObject(const Call& call) const;
  Answer DeleteObject(const Call& call) const;
  Answer DeleteFolder(const Call& call) const;

  Answer Upload(const Call& call) const;
  Answer Copy(const Call& call) const;
  Answer Rewrite(const Call& call) const;
  Answer Move(const Call& call) const;
  Answer Compose(const Call& call) const;

  // With the hashes that the request asks for.
  Json Describe(const Bucket& bucket, Object object, const http::Request& request) const;
  StatusOr<UploadOrder> OrderOf(const Bucket& bucket, Json resource, const http::Request& request,
                                const std::string& content_type) const;
  Answer StoreBody(const Bucket& bucket, UploadOrder order, http::Reader& body,
                   const http::Request& request) const;
  // The source that a copy's or a move's path names.
  StatusOr<Content> OpenSource(const Call& call) const;
  StatusOr<Json> CopyObject(const Content& source, const std::string& bucket,
                            const std::string& name, const http::Request& request) const;
  StatusOr<Json> CopyObject(const Call& call) const;
  StatusOr<Json> Concatenate(std::span<const Content> sources, const std::string& bucket,
                             Json resource, const http::Request& request) const;

  Backend& backend_;
  // Held from the check of a bucket's metageneration to its change.
  mutable Mutex bucket_update_mutex_;
};

}  // namespace shunter::storage
