#pragma once

#include <functional>
#include <memory>
#include <mutex>

#include "api/auth/shell_secrets.h"
#include "base/file.h"
#include "base/state_folder.h"
#include "net/http/server.h"
#include "net/http/tls.h"
#include "server/frontend/connection_limiter.h"
#include "server/frontend/team_tls.h"

namespace shunter::server {

// The way into the service. It is a plain HTTP and gRPC server, and an HTTPS proxy that answers
// for Google's API hosts itself and gives its own user a tunnel to all others. Thread-safe.
class Frontend {
 public:
  // For the acceptor: above the frontend's own limit, since those that it closes take a moment to
  // go.
  static constexpr size_t kMaxThreads = 4096;

  // `serve_grpc` takes over a socket on which a client speaks plain HTTP/2.
  Frontend(StateFolder state, auth::ShellSecrets* secrets, http::Handler serve_http,
           std::function<void(Fd)> serve_grpc)
      : state_(std::move(state)),
        secrets_(secrets),
        serve_http_(std::move(serve_http)),
        serve_grpc_(std::move(serve_grpc)) {}

  // Returns when it has no more to do with the connection.
  void Serve(Fd connection);
  // The same for one from another machine, which must be in TLS and is never passed on. It is a
  // tunnel to one of Google's hosts, or, given `team`, TLS with the service's own certificate.
  void ServeRemote(Fd connection, TeamTls* team);

  // For a handler: keeps `object` until its request's answer has been sent, or cannot be.
  static void KeepUntilAnswered(std::shared_ptr<void> object);

 private:
  using Check = Status (*)(const http::Request&);

  static ConnectionLimiter MakeLimiter();
  void ServePlainGrpc(int socket) const;
  void ServeAsGoogle(int socket, std::string_view host);
  Status ServeTls(int socket, const http::TlsServer& tls, Check check) const;
  void ServeHttp(http::Stream& stream, Check check) const;

  StateFolder state_;
  auth::ShellSecrets* secrets_;
  http::Handler serve_http_;
  std::function<void(Fd)> serve_grpc_;
  // Apart, so that other machines cannot crowd out this one.
  ConnectionLimiter local_limiter_ = MakeLimiter();
  ConnectionLimiter remote_limiter_ = MakeLimiter();
  std::once_flag tls_loaded_;
  StatusOr<http::TlsServer> tls_;
  StatusOr<http::TlsServer> bucket_tls_;
};

// Refuses a request that a web page could have made a browser send, and one for an API of Google's
// that shunter does not have. Such a request is never passed on: it carries shunter's token.
Status CheckDestination(const http::Request& request);

}  // namespace shunter::server
