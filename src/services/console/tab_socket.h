#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "net/http/message.h"

// The WebSocket of one tab. A browser has six HTTP connections for all its tabs, so each request
// that waits for news goes over this instead. The tab sends JSON:
//
//   {"token": T}                             First, since a browser cannot send a header.
//   {"id": N, "method": M, "path": P, "body": TEXT}   A request, which is answered once.
//   {"id": N, "path": P, "watch": MS}        A GET, which is answered again whenever that differs.
//   {"id": N}                                Ends either.
//
// An answer is "ID STATUS BODY". Each request takes the service's routes with the tab's token, and
// so is allowed exactly what it would be over HTTP.
namespace shunter::console {

// All are thread-safe.
struct SocketParts {
  // Takes the value of an Authorization header.
  std::function<Status(const std::string&)> authenticate;
  std::function<http::Response(const http::Request&)> answer;
  // It differs after any write to the store.
  std::function<int64_t()> version;
  // Whether the answer at a path can change only with the store. Others are also looked at every
  // `watch` milliseconds.
  std::function<bool(const std::string&)> shows_only_store;
};

StatusOr<http::Response> OpenTabSocket(const SocketParts& parts, const http::Request& request);

}  // namespace shunter::console
