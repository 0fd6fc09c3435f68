#pragma once

#include <string>

#include "services/storage/bucket_access.h"
#include "services/storage/buckets.h"
#include "services/storage/copier.h"
#include "services/storage/multipart_uploads.h"
#include "services/storage/object_store.h"
#include "services/storage/public_buckets.h"
#include "services/storage/resumable_uploads.h"

namespace shunter::storage {

// Who made a request.
struct Client {
  Requester requester = Requester::kOther;
  // The name of the team's token that the request rests on, if any.
  std::string member;
  bool admin = false;

  rpc::Caller AsCaller() const { return {.member = member, .admin = admin}; }
};

// All that the JSON and XML APIs work on. Each part is thread-safe.
struct Backend {
  Backend(Buckets* local, const PublicBuckets* at_google, store::Store* store,
          const std::string& uploads_folder)
      : buckets(local),
        public_buckets(at_google),
        objects(store),
        copier(local, at_google, &objects, uploads_folder),
        resumable(uploads_folder, local, &objects),
        multipart(uploads_folder, local, &objects) {}

  Status Authorize(const Client& client, const std::string& bucket, Use use,
                   std::string_view upload = "") const {
    return AuthorizeUse(*buckets, client.AsCaller(), bucket, use, upload);
  }
  // Those that the client may read.
  StatusOr<Strings> BucketsOf(const Client& client) const {
    ASSIGN_OR_RETURN(Strings names, buckets->Names());
    std::erase_if(names,
                  [&](const auto& name) { return !Authorize(client, name, Use::kRead).ok(); });
    return names;
  }

  Buckets* buckets;
  const PublicBuckets* public_buckets;
  ObjectStore objects;
  Copier copier;
  ResumableUploads resumable;
  MultipartUploads multipart;
};

}  // namespace shunter::storage
