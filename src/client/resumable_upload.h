#pragma once

#include <functional>

#include "api/resource/names.h"
#include "client/connection.h"

namespace shunter::client {

class HashedReader : public http::Reader {
 public:
  // Of all that has been read, in base64.
  virtual std::string Crc32c() const = 0;
};

// Sends all that `content` holds, a chunk at a time. After a cut it asks how much arrived, and goes
// on from there. `on_progress` hears the count of bytes that have. Returns the object.
StatusOr<Json> UploadResumably(Connection& connection, HashedReader& content,
                               const resource::ObjectUri& uri,
                               const std::function<void(int64_t)>& on_progress);

}  // namespace shunter::client
