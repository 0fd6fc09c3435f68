#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/status.h"
#include "http/message.h"

namespace shunter::http {

struct ClientRequest {
  std::string method = "GET";
  std::string url;
  // Whole lines: "Name: value".
  Strings headers;
  std::string body;
  // Sent instead of `body` when set. A size below 0 is unknown.
  Reader* upload = nullptr;
  int64_t upload_size = -1;
  // Gets the body of a successful answer as it arrives, which then stays out of the response.
  std::function<Status(std::string_view)> download;
  // Asked whenever a signal interrupts a wait; true abandons the request as CANCELLED.
  std::function<bool()> give_up;
};

struct ClientResponse {
  int status = 0;
  StringMap headers;
  std::string body;
};

// Keeps its connection from one request to the next. For one thread.
class Client {
 public:
  // Every request goes to this Unix socket, whatever host its URL names, and through no proxy.
  explicit Client(std::string socket_path);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // UNAVAILABLE if no whole answer came. An answer is OK here whatever its status.
  StatusOr<ClientResponse> Send(const ClientRequest& request);

 private:
  struct Handles;

  std::string socket_path_;
  std::unique_ptr<Handles> handles_;
};

}  // namespace shunter::http
