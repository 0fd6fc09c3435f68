#include "server/frontend/frontend.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "api/auth/certificates.h"
#include "net/peer_user.h"
#include "net/socket.h"
#include "net/tunnel.h"
#include "node/remote/protocol.h"

namespace shunter::server {
namespace {

// A client that neither sends nor receives for this long loses its connection and its thread.
constexpr Nanos kFirstBytesLimit = 30 * kSecond;
constexpr Nanos kStallLimit = 10 * kMinute;

// Each connection has a thread of its own.
thread_local std::shared_ptr<void> kept_until_answered;

bool IsBucketHost(std::string_view host) { return host.ends_with(".storage.googleapis.com"); }

bool IsServedApi(std::string_view host) {
  static constexpr auto kApis = std::to_array<std::string_view>(
      {"aiplatform", "cloudresourcemanager", "iam", "iamcredentials", "logging", "ml", "oauth2",
       "secretmanager", "storage", "www"});
  const std::string_view api = Cut(host, ".").first;
  return api.ends_with("-aiplatform") || IsBucketHost(host) || std::ranges::count(kApis, api) > 0;
}

StatusOr<http::TlsServer> LoadTls(const StateFolder& state, bool for_buckets) {
  ASSIGN_OR_RETURN(const auth::Certificates certificates,
                   auth::LoadCertificates(state.Certificates()));
  if (for_buckets && !certificates.bucket_pem.empty())
    return http::TlsServer::Create(certificates.bucket_pem, certificates.bucket_key_pem);
  return http::TlsServer::Create(certificates.server_pem, certificates.server_key_pem);
}

Status CheckOrigin(const http::Request& request) {
  const std::string origin = request.Header("origin");
  if (origin.empty() || origin == request.Origin()) return OkStatus();
  return PermissionDenied("Requests from the origin {} are not allowed.", Quoted(origin));
}

// A pod has no TLS until it has fetched the agent, which is no secret and is checked by its hash.
Status CheckAsksForProgram(const http::Request& request) {
  if (request.method == "GET" && request.path.starts_with(remote::kProgramsPath) &&
      request.Header("host") == "shunter")
    return OkStatus();
  return PermissionDenied("From another machine the service takes only HTTPS.");
}

ConnectionLimiter::Slot TakeSlot(ConnectionLimiter& limiter, int socket) {
  ConnectionLimiter::Slot slot = limiter.Take(socket);
  if (!slot)
    RefuseConnection(socket, 503, Format("Over the limit of {} connections.", limiter.Count()));
  return slot;
}

}  // namespace

Status CheckDestination(const http::Request& request) {
  const std::string header = request.Header("host");
  const std::string host = Endpoint::Parse(header, 80).value_or(Endpoint()).host;
  const bool loopback = host == "localhost" || host == "127.0.0.1" || host == "::1";
  if (request.over_tls ? !IsGoogleApiHost(host) : !loopback) {
    return PermissionDenied("The Host {} is not this service's. Use $SHUNTER_URL.", Quoted(header));
  }
  RETURN_IF_ERROR(CheckOrigin(request));
  if (request.over_tls && !IsServedApi(host)) {
    return Unimplemented(
        "shunter does not implement the API {}, and passes no request on to Google. Call it from a "
        "shell that has not run `shunter env`.",
        host);
  }
  return OkStatus();
}

ConnectionLimiter Frontend::MakeLimiter() {
  constexpr rlim_t kMaxConnections = 2048;
  // A connection may take three descriptors, and the store and the jobs need theirs too.
  constexpr rlim_t kDescriptorsForEach = 8;
  // Longer than any request waits for news.
  constexpr Nanos kPatience = 30 * kSecond;
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return {std::min(kMaxConnections, files.rlim_cur / kDescriptorsForEach), kPatience};
}

void Frontend::Serve(Fd connection) {
  const int socket = connection.Get();
  const ConnectionLimiter::Slot slot = TakeSlot(local_limiter_, socket);
  if (!slot) return;
  SetStallLimit(socket, kFirstBytesLimit);
  if (char first = 0; recv(socket, &first, 1, MSG_PEEK) <= 0) return;
  if (PeerStartsWith(socket, "PRI * ")) return ServePlainGrpc(socket);
  if (!PeerStartsWith(socket, "CONNECT ")) {
    SetStallLimit(socket, kStallLimit);
    http::PlainStream stream(socket);
    return ServeHttp(stream, CheckDestination);
  }

  const StatusOr<Endpoint> target = ReadConnectRequest(socket);
  if (!target.ok()) return RefuseConnection(socket, 400, MessageOf(target.status()));
  if (IsGoogleApiHost(target->host)) return ServeAsGoogle(socket, target->host);
  // This also refuses a Unix socket, on which a relay passes on any user's bytes.
  if (PeerUser(socket) != geteuid()) return RefuseStranger(socket);
  TunnelTo(socket, *target, secrets_->UpstreamProxy());
}

void Frontend::ServeRemote(Fd connection, TeamTls* team) {
  constexpr char kTlsHandshake = 0x16;
  const int socket = connection.Get();
  const ConnectionLimiter::Slot slot = TakeSlot(remote_limiter_, socket);
  if (!slot) return;
  SetStallLimit(socket, kFirstBytesLimit);
  char first = 0;
  if (recv(socket, &first, 1, MSG_PEEK) <= 0) return;
  if (first == kTlsHandshake && team != nullptr)
    return ServeTls(socket, team->Current(), CheckOrigin).IgnoreError();
  if (PeerStartsWith(socket, Format("GET {}", remote::kProgramsPath))) {
    http::PlainStream stream(socket);
    return ServeHttp(stream, CheckAsksForProgram);
  }
  // This reads any request's head, without which the refusal would be lost in a reset.
  const StatusOr<Endpoint> target = ReadConnectRequest(socket);
  if (target.ok() && IsGoogleApiHost(target->host)) return ServeAsGoogle(socket, target->host);
  RefuseConnection(socket, 403,
                   "From another machine the service takes only HTTPS, and is a proxy only for "
                   "googleapis.com.");
}

// The thread stays, and with it the slot, until either side has shut the socket down.
void Frontend::ServePlainGrpc(int socket) const {
  Fd copy(fcntl(socket, F_DUPFD_CLOEXEC, 0));
  if (!copy.IsOpen()) return;
  serve_grpc_(std::move(copy));
  pollfd ended{.fd = socket, .events = POLLRDHUP};
  TEMP_FAILURE_RETRY(poll(&ended, 1, -1));
}

void Frontend::ServeAsGoogle(int socket, std::string_view host) {
  std::call_once(tls_loaded_, [this] {
    tls_ = LoadTls(state_, /*for_buckets=*/false);
    bucket_tls_ = LoadTls(state_, /*for_buckets=*/true);
  });
  const StatusOr<http::TlsServer>& tls = IsBucketHost(host) ? bucket_tls_ : tls_;
  if (!tls.ok()) return RefuseConnection(socket, 500, MessageOf(tls.status()));
  // A client that has gone has its own error.
  if (AcceptConnectRequest(socket).ok()) ServeTls(socket, *tls, CheckDestination).IgnoreError();
}

Status Frontend::ServeTls(int socket, const http::TlsServer& tls, Check check) const {
  ASSIGN_OR_RETURN(const auto stream, tls.Handshake(socket));
  SetStallLimit(socket, kStallLimit);
  if (!stream->SpeaksHttp2()) {
    ServeHttp(*stream, check);
    return OkStatus();
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    return SystemError("Cannot make a pair of sockets");
  }
  const Fd near(ends[0]);
  serve_grpc_(Fd(ends[1]));
  stream->Splice(near.Get());
  return OkStatus();
}

void Frontend::ServeHttp(http::Stream& stream, Check check) const {
  http::Serve(
      stream,
      [this, check](const http::Request& request) {
        const Status allowed = check(request);
        return allowed.ok() ? serve_http_(request) : http::ErrorResponse(allowed);
      },
      [] {
        ConnectionLimiter::NoteAnswerSent();
        kept_until_answered.reset();
      });
  kept_until_answered.reset();
}

void Frontend::KeepUntilAnswered(std::shared_ptr<void> object) {
  kept_until_answered = std::move(object);
}

}  // namespace shunter::server
