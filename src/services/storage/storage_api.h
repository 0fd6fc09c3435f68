#pragma once

#include <optional>
#include <string>

#include "api/auth/service_account_keys.h"
#include "net/http/message.h"
#include "services/storage/backend.h"
#include "services/storage/json/json_api.h"

namespace shunter::storage {

// Cloud Storage: the way into its JSON and XML APIs. Thread-safe.
class StorageApi {
 public:
  StorageApi(Buckets* buckets, const PublicBuckets* public_buckets, store::Store* store,
             const std::string& uploads_folder)
      : backend_(buckets, public_buckets, store, uploads_folder), json_(&backend_) {}

  static bool Serves(const http::Request& request);
  // The caller has checked the request's token, or what stands for one.
  http::Response Handle(const http::Request& request, const Client& client = {});
  // In the form of the API that the request is for.
  static http::Response Refuse(const http::Request& request, const Status& error);

  // A signed URL and a resumable upload's URL need no token. This returns who made such a URL,
  // nothing for any other, and an error for a signature that does not hold.
  StatusOr<std::optional<auth::Grant>> GrantOfUrl(const http::Request& request,
                                                  const auth::ServiceAccountKeys& keys,
                                                  const auth::NamedTokens& members) const;

  // Whether it only reads a public bucket, as downloads of data sets do with no token.
  bool IsPublicRead(const http::Request& request) const;

  // For `gc`: see the methods that these call.
  ResumableUploads::Freed DropAbandonedUploads(Nanos cutoff, bool dry_run) {
    return backend_.resumable.DropAbandoned(cutoff, dry_run);
  }
  StatusOr<int64_t> DropStaleEntries(Nanos cutoff, bool dry_run) {
    return backend_.objects.DropStaleEntries(*backend_.buckets, cutoff, dry_run);
  }

 private:
  StatusOr<http::Response> Route(const http::Request& request, const Client& client);

  Backend backend_;
  JsonApi json_;
};

}  // namespace shunter::storage
