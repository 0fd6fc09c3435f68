#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "services/storage/buckets.h"

// What members may do with each other's buckets.
namespace shunter::storage {

enum class Use : uint8_t {
  kRead,
  // Of objects, which includes deleting them.
  kWrite,
  // Changing or deleting the bucket itself.
  kManage,
};

// Asks rpc::Authorize(). `upload` is the name of the one object that is written, if that is known.
Status AuthorizeUse(const Buckets& buckets, const rpc::Caller& caller, const std::string& bucket,
                    Use use, std::string_view upload = "");

// Every member's clients use such a bucket unasked. So it is the service's, whoever makes it, and
// cannot be private.
bool IsCommonBucket(std::string_view bucket);

// The registry keeps its copies of models here, and those from private buckets in buckets whose
// names begin so. Members only read them.
inline constexpr std::string_view kModelsBucket = "shunter-models";
bool IsModelsBucket(std::string_view bucket);

// The bucket that gs://BUCKET/PATH leads to in a replica, where PATH may have `..` in it.
std::string BucketOfUri(std::string_view uri);

}  // namespace shunter::storage
