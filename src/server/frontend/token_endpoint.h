#pragma once

#include <functional>
#include <string_view>

#include "net/http/message.h"

namespace shunter::server {

// Whether this is one of the routes on which Google's clients refresh a token.
bool IsTokenRequest(const http::Request& request);

// Trades a refresh token or an assertion that `verify` accepts for an access token, which is the
// same text.
http::Response AnswerTokenRequest(const http::Request& request,
                                  const std::function<Status(std::string_view)>& verify);

}  // namespace shunter::server
