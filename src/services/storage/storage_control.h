#pragma once

#include "api/rpc/method_table.h"
#include "services/storage/buckets.h"

namespace shunter::storage {

// GetStorageLayout of the Storage Control API, which gcsfs calls before it uses a bucket.
void AddStorageControlMethods(const Buckets* buckets, rpc::MethodTable& methods);

}  // namespace shunter::storage
