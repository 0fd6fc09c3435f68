#pragma once

#include "net/http/message.h"
#include "services/storage/content.h"

namespace shunter::storage {

// An object's content, or the part that the request's Range header asks for. ABORTED if its file is
// being written. If that begins during the download, the connection is closed before the last byte.
StatusOr<http::Response> Download(OpenedObject opened, const http::Request& request, Growth growth);

}  // namespace shunter::storage
