#pragma once

#include <functional>
#include <string>

#include "base/status.h"

namespace shunter::mount {

// Shows one of Google's public buckets at `folder`, read-only, through FUSE. It calls
// `while_mounted` and unmounts when that returns. Its threads go on until the process ends, which
// should be next.
Status MountPublicBucket(const std::string& bucket, const std::string& folder,
                         const std::function<void()>& while_mounted);

}  // namespace shunter::mount
