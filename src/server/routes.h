#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "api/rpc/method_table.h"
#include "net/http/message.h"

namespace shunter::server {

// One row of the service's table of HTTP routes. The first row that matches a request answers it.
struct Route {
  enum class Access : uint8_t {
    // It needs no token, and its handler gets an empty caller.
    kAnyone,
    kWithToken,
    // It needs a token and may wait for news, so a service that is stopping does not wait for it.
    kLongPoll,
    // Cloud Storage's. A signed URL may stand for the token, and the route itself decodes bodies
    // and writes errors.
    kStorage,
  };
  using Matcher = std::function<bool(const http::Request&)>;

  // Who may use a route. With kOwner, the handler finds out whose the thing is and passes that to
  // rpc::Authorize(). GET /shunter/v1/rules lists these.
  struct Rule {
    std::string name;
    rpc::Allowed allowed = rpc::Allowed::kAdministrators;
  };

  Rule rule;
  Matcher matches;
  Access access = Access::kWithToken;
  std::function<StatusOr<http::Response>(const rpc::Caller&, const http::Request&)> answer;
};

inline Route::Matcher Exactly(std::string_view method, std::string_view path) {
  return [=](const http::Request& request) {
    return request.method == method && request.path == path;
  };
}

}  // namespace shunter::server
