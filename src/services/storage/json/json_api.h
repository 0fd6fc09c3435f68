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
  Answer Route(const http::Request& request, const Client& client);

 private:
  // A request, and what its path names.
  struct Call {
    const http::Request& request;
    // The decoded `*` segments of the route: the bucket first, then the object, then any others.
    Strings names;
    const Client& client;
  };

  // Answers a call that names a public bucket, and passes any other to `answer`.
  Answer Dispatch(const Call& call, Answer (JsonApi::*answer)(const Call&));

  Answer ListBuckets(const Call& call);
  Answer CreateBucket(const Call& call);
  Answer GetBucket(const Call& call);
  Answer UpdateBucket(const Call& call);
  Answer DeleteBucket(const Call& call);
  Answer GetStorageLayout(const Call& call);
  Answer ListManagedFolders(const Call& call);

  Answer ListObjects(const Call& call);
  Answer GetObject(const Call& call);
  Answer GetContent(const Call& call);
  Answer UpdateObject(const Call& call);
  Answer DeleteObject(const Call& call);
  Answer DeleteFolder(const Call& call);

  Answer Upload(const Call& call);
  Answer Copy(const Call& call);
  Answer Rewrite(const Call& call);
  Answer Move(const Call& call);
  Answer Compose(const Call& call);

  // With the hashes that the request asks for.
  Json Describe(const Bucket& bucket, Object object, const http::Request& request);
  StatusOr<UploadOrder> OrderOf(const Bucket& bucket, Json resource, const http::Request& request,
                                const std::string& content_type);
  Answer StoreBody(const Bucket& bucket, UploadOrder order, http::Reader& body,
                   const http::Request& request);
  // The source that a copy's or a move's path names.
  StatusOr<Content> OpenSource(const Call& call);
  StatusOr<Json> CopyObject(const Content& source, const std::string& bucket,
                            const std::string& name, const http::Request& request);
  StatusOr<Json> CopyObject(const Call& call);
  StatusOr<Json> Concatenate(std::span<const Content> sources, const std::string& bucket,
                             Json resource, const http::Request& request);

  Backend& backend_;
  // Held from the check of a bucket's metageneration to its change.
  Mutex bucket_update_mutex_;
};

}  // namespace shunter::storage
