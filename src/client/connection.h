#pragma once

#include <string>

#include "base/json.h"
#include "base/state_folder.h"
#include "http/client.h"
#include "resource/fields.h"

namespace shunter::client {

// The service may be of a later version than this program, so unknown fields are passed over.
template <typename Message>
StatusOr<Message> MessageFrom(const Json& json) {
  Message message;
  RETURN_IF_ERROR(resource::FromJson(DumpJson(json), message, resource::UnknownFields::kIgnore));
  return message;
}

// The REST API of a state folder's service. For one thread.
class Connection {
 public:
  Connection(StateFolder state, std::string token)
      : state_(std::move(state)), token_(std::move(token)), http_(state_.Socket()) {}

  // `request.url` is a path. An error answer becomes the status that the service meant; UNAVAILABLE
  // means that none came.
  StatusOr<http::ClientResponse> Send(http::ClientRequest request);
  StatusOr<Json> Call(const std::string& method, const std::string& path,
                      const std::string& body = "");

  const StateFolder& State() const { return state_; }

 private:
  StateFolder state_;
  std::string token_;
  http::Client http_;
};

}  // namespace shunter::client
