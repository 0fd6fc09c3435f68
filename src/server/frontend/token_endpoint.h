#pragma once

#include <functional>
#include <string_view>

#include "api/auth/service_account_keys.h"
#include "net/http/message.h"

namespace shunter::server {

// Whether this is one of the routes on which Google's clients refresh a token.
bool IsTokenRequest(const http::Request& request);

// Trades a refresh token that `verify` accepts for an access token, which is the same text. An
// assertion that one of `keys` has signed gets that key's token.
http::Response AnswerTokenRequest(const http::Request& request,
                                  const auth::ServiceAccountKeys& keys,
                                  const std::function<Status(std::string_view)>& verify);

}  // namespace shunter::server
