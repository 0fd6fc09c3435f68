#pragma once

#include <functional>

#include "net/http/message.h"

namespace shunter::console {

// Answers with a tar file of the objects below the `prefix` of a `bucket`. It gets them from
// `route` with the request's own credential, so it holds only what the caller may read.
StatusOr<http::Response> DownloadFolder(
    const http::Request& request, const std::function<http::Response(const http::Request&)>& route);

}  // namespace shunter::console
