#pragma once

#include <string>

#include "net/http/message.h"
#include "services/storage/buckets.h"

// A bucket as the JSON API's resource, from which the XML API answers too.
namespace shunter::storage {

StatusOr<Json> BucketJson(const Buckets& buckets, const std::string& name,
                          const http::Request& request);
// `project` may be empty.
Status MakeBucket(Buckets& buckets, const std::string& name, const Json& resource,
                  const std::string& project, const Buckets::Owner& owner);

}  // namespace shunter::storage
