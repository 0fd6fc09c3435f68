#pragma once

#include <functional>

#include "api/resource/names.h"
#include "client/connection.h"

namespace shunter::client {

// Sends all that `content` holds, a chunk at a time. After a cut it asks how much arrived, and goes
// on from there. `on_progress` hears the count of bytes that have.
Status UploadResumably(Connection& connection, http::Reader& content,
                       const resource::ObjectUri& uri,
                       const std::function<void(int64_t)>& on_progress);

}  // namespace shunter::client
