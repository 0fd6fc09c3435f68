#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/status.h"
#include "net/http/message.h"

namespace shunter::http {

struct ClientResponse {
  int status = 0;
  StringMap headers;
  std::string body;
};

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
  // Called before the first of that.
  std::function<Status(const ClientResponse&)> on_head;
  // Asked whenever a signal interrupts a wait; true abandons the request as CANCELLED.
  std::function<bool()> give_up;
  // A second copy could do harm, so it must not be sent again unless the first surely did nothing.
  bool once = false;
};

// The way to other machines.
struct Network {
  // A URL, or "" for none. Hosts in `no_proxy` are reached without it.
  std::string proxy;
  // The trusted roots, or "" for the system's.
  std::string trust_file;
  // These take the place of `trust_file`: roots, the server's own key as "sha256//BASE64", or none.
  std::string trust_pem;
  std::string pinned_key;
  bool trusts_anyone = false;
  // The client's own certificate.
  std::string certificate_pem;
  std::string key_pem;
};

// From the variables that curl and Google's clients read.
Network NetworkOfShell();

// Keeps its connection from one request to the next. For one thread.
class Client {
 public:
  // Every request goes to this Unix socket, whatever host its URL names, and through no proxy.
  explicit Client(std::string socket_path);
  explicit Client(Network network);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  // UNAVAILABLE if no whole answer came. An answer is OK here whatever its status.
  StatusOr<ClientResponse> Send(const ClientRequest& request);

  // The last request failed before any of it was sent.
  bool NeverConnected() const { return never_connected_; }

 private:
  struct Handles;

  std::string socket_path_;
  Network network_;
  bool never_connected_ = false;
  std::unique_ptr<Handles> handles_;
};

}  // namespace shunter::http
