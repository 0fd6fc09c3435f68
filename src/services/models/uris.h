#pragma once

#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "services/storage/bucket_access.h"

// The gs:// paths that the service reads and writes for a caller.
namespace shunter::models {

// Refuses a path that is malformed, or in a bucket that `caller` may not use so. `field` names it.
Status CheckUri(const storage::Buckets& buckets, const rpc::Caller& caller, std::string_view field,
                const std::string& uri, storage::Use use);

// PREFIX/KIND-MODEL-TIME, as Vertex names the folder of an export or of predictions. No two calls
// give the same.
std::string NewOutputFolder(std::string_view prefix, std::string_view kind,
                            std::string_view model_display_name);

}  // namespace shunter::models
