#include "node/serving/model_server.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <csignal>

#include "base/process.h"
#include "net/socket.h"
#include "node/port_claims.h"

namespace shunter::serving {
namespace {

namespace beast = boost::beast;
using AnswerParser = beast::http::response_parser<beast::http::string_body>;

// A batch's answer is not passed on, so it may be larger than an endpoint's.
constexpr uint64_t kLargestServerAnswer = uint64_t{1} << 30U;

Status Stopped() { return absl::CancelledError("The job was stopped."); }

// The replicas of a model are not one group, and its frameworks must not take them for one.
void RemoveTrainingVariables(StringMap& environment) {
  for (const char* name : {kPlanVariable, "CLUSTER_SPEC", "TF_CONFIG", "RANK", "WORLD_SIZE",
                           "MASTER_ADDR", "MASTER_PORT"})
    environment.erase(name);
}

// An empty `bytes` stands for the end of the connection.
Status Parse(std::string_view bytes, std::string& unparsed, AnswerParser& parser) {
  beast::error_code error;
  unparsed += bytes;
  if (!bytes.empty()) {
    unparsed.erase(0, parser.put(boost::asio::buffer(unparsed), error));
  } else if (parser.got_some()) {
    parser.put_eof(error);
  } else {
    return Unavailable("The model's server closed the connection without an answer.");
  }
  if (!error || (error == beast::http::error::need_more && !bytes.empty())) return OkStatus();
  return Unavailable("The answer of the model's server is not whole HTTP: {}.", error.message());
}

}  // namespace

void Tell(std::string_view text) {
  WriteAll(STDERR_FILENO, Format("shunter: {}\n", text)).IgnoreError();
}

StatusOr<ModelServer> ModelServer::Prepare(const Plan* plan, Strings command) {
  ModelServer server;
  server.plan_ = plan;
  ASSIGN_OR_RETURN(server.stop_signals_, ReceiveSignals({SIGTERM, SIGINT}));
  RETURN_IF_ERROR(server.ChoosePort());
  const std::string port = std::to_string(server.port_);
  server.command_ = std::move(command);
  server.environment_ = CurrentEnvironment();
  RemoveTrainingVariables(server.environment_);
  server.environment_["AIP_HTTP_PORT"] = port;
  // The service has filled in all other references.
  for (std::string& word : server.command_) word = ReplaceAll(word, "$(AIP_HTTP_PORT)", port);
  for (auto& [name, value] : server.environment_)
    value = ReplaceAll(value, "$(AIP_HTTP_PORT)", port);
  return server;
}

// Outside a container, the port that the model names may be another server's.
Status ModelServer::ChoosePort() {
  port_ = plan_->port;
  port_claim_ = node::TryToClaimPort(port_);
  if (port_claim_.IsOpen()) return OkStatus();
  ASSIGN_OR_RETURN(node::ClaimedPort other, node::ClaimAnyPort());
  Tell(Format("Port {} of this machine is taken, so the server must listen on AIP_HTTP_PORT, {}.",
              port_, other.number));
  port_ = other.number;
  port_claim_ = std::move(other.claim);
  return OkStatus();
}

StatusOr<bool> ModelServer::EnsureReady() {
  bool was_started = false;
  Nanos start = SteadyNanos();
  for (Nanos pause = 5 * kMillisecond;; pause = std::min(pause + (pause / 4), kSecond)) {
    if (IsStopping()) return Stopped();
    if (pid_ == 0) {
      ASSIGN_OR_RETURN(
          pid_, Spawn({.command = command_, .environment = environment_, .new_session = true}));
      ASSIGN_OR_RETURN(process_, OpenPidFd(pid_));
      was_started = true;
      start = SteadyNanos();
    }
    const Status health = CheckHealth();
    if (health.ok()) return was_started;
    if (AwaitExit(pause) && !IsStopping()) {
      const std::string end = Reap();
      if (was_started)
        return FailedPrecondition("The model's server {} before it was healthy.", end);
      Tell(Format("The model's server {}; starting it again.", end));
    } else if (!was_started &&
               (SteadyNanos() - start) / plan_->max_health_misses > plan_->health_period) {
      Tell("The model's server has stayed unhealthy; starting it again.");
      Kill();
    } else if (was_started && SteadyNanos() - start > plan_->start_limit) {
      return FailedPrecondition(
          "The model's server was not healthy within {} (deploymentTimeout). It must answer GET {} "
          "on port {} with 200. {}",
          FormatDuration(plan_->start_limit), Lookup(environment_, "AIP_HEALTH_ROUTE"), port_,
          MessageOf(health));
    }
  }
}

void ModelServer::Kill() {
  if (pid_ != 0) Reap();
}

std::string ModelServer::Reap() {
  // Its workers would keep the port.
  kill(-pid_, SIGKILL);
  const int code = WaitForExit(std::exchange(pid_, 0));
  return code > 128 ? "was ended by " + SignalName(code - 128)
                    : Format("exited with status {}", code);
}

bool ModelServer::AwaitExit(Nanos length) const {
  std::array waiting = {pollfd{.fd = process_.Get(), .events = POLLIN},
                        pollfd{.fd = stop_signals_.Get(), .events = POLLIN}};
  poll(waiting.data(), waiting.size(), MillisecondsUntil(NowNanos() + length));
  return waiting[0].revents != 0;
}

bool ModelServer::IsStopping() const { return WaitUntilReadable(stop_signals_.Get(), 0); }

Status ModelServer::CheckHealth() const {
  ASSIGN_OR_RETURN(const Answer answer,
                   Exchange("GET", "AIP_HEALTH_ROUTE", {}, "", plan_->health_limit));
  return answer.status == 200 ? OkStatus() : Unavailable("It answers with {}.", answer.status);
}

StatusOr<ModelServer::Answer> ModelServer::Predict(const StringMap& headers,
                                                   std::string_view body) const {
  return Exchange("POST", "AIP_PREDICT_ROUTE", headers, body, plan_->request_limit);
}

StatusOr<ModelServer::Answer> ModelServer::Exchange(std::string_view method,
                                                    const char* route_variable,
                                                    const StringMap& headers, std::string_view body,
                                                    Nanos limit) const {
  const Nanos deadline = NowNanos() + limit;
  const SocketResult connection = TryConnect({.host = "127.0.0.1", .port = port_}, limit);
  if (!connection.socket.IsOpen()) return Unavailable("Nothing listens on port {}.", port_);
  const int socket = connection.socket.Get();
  std::string request = Format("{} {} HTTP/1.1\r\nHost: localhost:{}\r\nConnection: close\r\n",
                               method, Lookup(environment_, route_variable), port_);
  for (const auto& [name, value] : headers) request += Format("{}: {}\r\n", name, value);
  if (method == "POST") request += Format("Content-Length: {}\r\n", body.size());
  request.append("\r\n").append(body);
  // A server may refuse a request, and close, before it has read all of it.
  for (std::string_view rest = request; !rest.empty();) {
    RETURN_IF_ERROR(AwaitConnection(socket, POLLOUT, deadline));
    const ssize_t count = send(socket, rest.data(), rest.size(), MSG_DONTWAIT);
    if (count < 0 && errno != EAGAIN) break;
    rest.remove_prefix(std::max<ssize_t>(count, 0));
  }

  AnswerParser parser;
  parser.eager(true);
  parser.body_limit(kLargestServerAnswer);
  std::string unparsed;
  for (std::array<char, 65536> buffer{}; !parser.is_done();) {
    RETURN_IF_ERROR(AwaitConnection(socket, POLLIN, deadline));
    RETURN_IF_ERROR(Parse({buffer.data(), ReadSome(socket, buffer).value_or(0)}, unparsed, parser));
  }
  auto message = parser.release();
  Answer answer{.status = static_cast<int>(message.result_int()),
                .body = std::move(message.body())};
  for (const auto& field : message)
    answer.headers[ToLower(std::string(field.name_string()))] = std::string(field.value());
  return answer;
}

Status ModelServer::AwaitConnection(int socket, int16_t events, Nanos deadline) const {
  std::array waiting = {pollfd{.fd = socket, .events = events},
                        pollfd{.fd = stop_signals_.Get(), .events = POLLIN}};
  TEMP_FAILURE_RETRY(poll(waiting.data(), waiting.size(), MillisecondsUntil(deadline)));
  if (waiting[1].revents != 0) return Stopped();
  if (waiting[0].revents != 0) return OkStatus();
  return absl::DeadlineExceededError("The model's server did not answer in time.");
}

}  // namespace shunter::serving
