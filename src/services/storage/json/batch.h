#pragma once

#include "net/http/message.h"
#include "net/http/server.h"

namespace shunter::storage {

// Answers a multipart/mixed body of requests, in order, each by `handle`.
StatusOr<http::Response> AnswerBatch(const http::Request& batch, const http::Handler& handle);

}  // namespace shunter::storage
