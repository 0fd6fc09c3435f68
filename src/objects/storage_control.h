#pragma once

#include "objects/buckets.h"
#include "rpc/method_table.h"

namespace shunter::objects {

// GetStorageLayout of the Storage Control API, which gcsfs calls before it uses a bucket.
void AddStorageControlMethods(const Buckets* buckets, rpc::MethodTable& methods);

}  // namespace shunter::objects
