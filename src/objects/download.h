#pragma once

#include "http/message.h"
#include "objects/content.h"

namespace shunter::objects {

// An object's content, or the part that the request's Range header asks for. ABORTED if its file is
// being written. If that begins during the download, the connection is closed before the last byte.
StatusOr<http::Response> Download(OpenedObject opened, const http::Request& request, Growth growth);

}  // namespace shunter::objects
