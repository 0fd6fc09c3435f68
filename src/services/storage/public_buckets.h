#pragma once

#include <string>

#include "net/http/client.h"
#include "services/storage/object_store.h"

namespace shunter::storage {

// The buckets that the configuration marks public. Reads of them go on to Google, and carry nothing
// of the caller's but what it asks for. Thread-safe.
class PublicBuckets {
 public:
  PublicBuckets(Strings names, http::Network network)
      : names_(std::move(names)), network_(std::move(network)) {}

  bool Has(std::string_view bucket) const;

  // Answers a GET or HEAD with Google's answer. Content is passed on as it arrives.
  StatusOr<http::Response> Forward(const std::string& bucket, const http::Request& request,
                                   bool is_content) const;

  // An object as the source of a copy. Its content is in a file of `folder` that has no name.
  StatusOr<OpenedObject> Fetch(const std::string& bucket, const std::string& name,
                               const Preconditions& conditions, const std::string& folder) const;

 private:
  Strings names_;
  http::Network network_;
};

}  // namespace shunter::storage
