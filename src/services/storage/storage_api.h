#pragma once

#include <string>

#include "net/http/message.h"
#include "services/storage/buckets.h"
#include "services/storage/content.h"
#include "services/storage/object_store.h"
#include "services/storage/public_buckets.h"
#include "services/storage/resumable_uploads.h"

namespace shunter::storage {

// Cloud Storage's JSON API, and the plain `GET /BUCKET/OBJECT` of storage.googleapis.com.
// Thread-safe. storage_api.cc has the routes, and each `*_routes.cc` answers one group of them.
class StorageApi {
 public:
  StorageApi(Buckets* buckets, const PublicBuckets* public_buckets, store::Store* store,
             const std::string& uploads_folder)
      : buckets_(buckets),
        public_(public_buckets),
        uploads_folder_(uploads_folder),
        objects_(store),
        resumable_(uploads_folder, buckets, &objects_) {}

  static bool Serves(const http::Request& request);
  http::Response Handle(const http::Request& request, Requester requester = Requester::kOther);

  // For `gc`: see the methods that these call.
  ResumableUploads::Freed DropAbandonedUploads(Nanos cutoff, bool dry_run) {
    return resumable_.DropAbandoned(cutoff, dry_run);
  }
  StatusOr<int64_t> DropStaleEntries(Nanos cutoff, bool dry_run) {
    return objects_.DropStaleEntries(*buckets_, cutoff, dry_run);
  }

 private:
  using Answer = StatusOr<http::Response>;

  // A request, and what its path names.
  struct Call {
    const http::Request& request;
    // The decoded `*` segments of the route: the bucket first, then the object, then any others.
    Strings names;
    Requester requester = Requester::kOther;
  };

  Answer Route(const http::Request& request, Requester requester);
  // Answers a call that names a public bucket, and passes any other to `answer`.
  Answer Dispatch(const Call& call, Answer (StorageApi::*answer)(const Call&));

  Answer ListBuckets(const Call& call);
  Answer CreateBucket(const Call& call);
  Answer GetBucket(const Call& call);
  Answer PatchBucket(const Call& call);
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

  StatusOr<Json> BucketJson(const std::string& name, const http::Request& request) const;
  // With the hashes that the request asks for.
  Json Describe(const Bucket& bucket, Object object, const http::Request& request);
  Answer StoreBody(const Bucket& bucket, UploadOrder order, http::Reader& body,
                   const http::Request& request);
  StatusOr<Content> OpenSource(const Bucket& bucket, const std::string& name,
                               const Preconditions& conditions);
  // The source that a copy's or a move's path names.
  StatusOr<Content> OpenSource(const Call& call);
  StatusOr<Json> CopyObject(Content source, const std::string& bucket, const std::string& name,
                            const http::Request& request);
  StatusOr<Json> CopyObject(const Call& call);
  StatusOr<Json> Concatenate(const std::vector<Content>& sources, const UploadOrder& order,
                             const http::Request& request);

  Buckets* buckets_;
  const PublicBuckets* public_;
  std::string uploads_folder_;
  ObjectStore objects_;
  ResumableUploads resumable_;
};

}  // namespace shunter::storage
