#pragma once

#include "http/message.h"
#include "http/server.h"

namespace shunter::objects {

// Answers a multipart/mixed body of requests, in order, each by `handle`.
StatusOr<http::Response> AnswerBatch(const http::Request& batch, const http::Handler& handle);

}  // namespace shunter::objects
