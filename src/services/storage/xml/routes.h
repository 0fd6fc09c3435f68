#pragma once

#include <string>

#include "net/http/message.h"
#include "services/storage/backend.h"

// Cloud Storage's XML API. routes.cc has the table, and each `*_routes.cc` answers one group.
namespace shunter::storage::xml {

using Answer = StatusOr<http::Response>;

Answer Route(Backend& backend, const http::Request& request, const Client& client);

// A request, and what its URL names.
struct Call {
  Backend& backend;
  const http::Request& request;
  const Client& client;
  // Empty in a request about all buckets.
  std::string bucket;
  // Empty in a request about a bucket.
  std::string object;

  // NOT_FOUND has the code NoSuchBucket.
  StatusOr<Bucket> OpenBucket(const std::string& name) const;
  StatusOr<Bucket> OpenBucket() const { return OpenBucket(bucket); }
  // For the object, with the attributes that the request's headers give it.
  StatusOr<UploadOrder> OrderFromHeaders(const Bucket& target) const;
};

Answer ListBuckets(const Call& call);
Answer CreateBucket(const Call& call);
Answer DeleteBucket(const Call& call);
Answer GetBucketSetting(const Call& call);
Answer ListObjects(const Call& call);

Answer GetObject(const Call& call);
Answer PutObject(const Call& call);
Answer BeginResumable(const Call& call);
Answer Compose(const Call& call);
Answer DeleteObject(const Call& call);
Answer DeleteObjects(const Call& call);

Answer BeginMultipart(const Call& call);
Answer PutPart(const Call& call);
Answer ListParts(const Call& call);
Answer CompleteMultipart(const Call& call);
Answer AbortMultipart(const Call& call);
Answer ListMultipartUploads(const Call& call);

// The size of a page that the parameter `name` asks for, up to the limit of 1,000.
StatusOr<size_t> PageSizeOf(const http::Request& request, const std::string& name);

}  // namespace shunter::storage::xml
