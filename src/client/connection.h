#pragma once

#include <string>

#include "api/resource/fields.h"
#include "base/json.h"
#include "base/state_folder.h"
#include "net/http/client.h"

namespace shunter::client {

// The service may be of a later version than this program, so unknown fields are passed over.
template <typename Message>
StatusOr<Message> MessageFrom(const Json& json) {
  Message message;
  RETURN_IF_ERROR(resource::FromJson(DumpJson(json), message, resource::UnknownFields::kIgnore));
  return message;
}

// The REST APIs of a target. For one thread.
class Connection {
 public:
  Connection() = default;
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  virtual ~Connection() = default;

  // `request.url` is a path. An error answer becomes the status that the service meant; UNAVAILABLE
  // means that none came, or none that says what became of the request.
  virtual StatusOr<http::ClientResponse> Send(http::ClientRequest request) = 0;
  // Null unless the service is on this machine.
  virtual const StateFolder* State() const { return nullptr; }
  // Google has none of shunter's own routes.
  virtual bool IsGoogle() const { return false; }
  // The team's member that it speaks for; "" for the service's own user, and at Google.
  virtual std::string Member() const { return ""; }
  // By the service's clock.
  virtual Nanos Now() const { return NowNanos(); }

  StatusOr<Json> Call(const std::string& method, const std::string& path,
                      const std::string& body = "");
  // Passes `visit` each item of a list, page by page, until it returns false. `path` has a query.
  Status ForEach(const std::string& path, const std::string& field,
                 const std::function<StatusOr<bool>(const Json&)>& visit);
};

// A state folder's service, through its socket.
class LocalConnection final : public Connection {
 public:
  LocalConnection(StateFolder state, std::string token)
      : state_(std::move(state)), token_(std::move(token)), http_(state_.Socket()) {}

  StatusOr<http::ClientResponse> Send(http::ClientRequest request) override;
  const StateFolder* State() const override { return &state_; }

 private:
  StateFolder state_;
  std::string token_;
  http::Client http_;
};

// The error that an answer of 400 or more stands for.
Status ErrorOf(const http::ClientResponse& response);

}  // namespace shunter::client
