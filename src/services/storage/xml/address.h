#pragma once

#include <string>
#include <string_view>

#include "net/http/message.h"

// What a URL of the XML API names. The bucket is the first part of the path on
// storage.googleapis.com, or of the host in BUCKET.storage.googleapis.com.
namespace shunter::storage::xml {

bool IsStorageHost(const http::Request& request);
// "" unless the host names one.
std::string BucketInHost(const http::Request& request);
// /BUCKET/OBJECT, still percent-encoded, wherever the bucket is named.
std::string PathWithBucket(const http::Request& request);

struct Address {
  std::string bucket;
  std::string object;
};
// Either part may be empty.
Address AddressOf(const http::Request& request);

// Whether a parameter only narrows or formats the answer to a read, as `prefix` does.
bool IsReadOption(std::string_view name);
// The parameter that makes it a request about something else than the object or the bucket, such
// as `acl` or `uploadId`; "" if there is none.
std::string SubresourceOf(const http::Request& request);

}  // namespace shunter::storage::xml
