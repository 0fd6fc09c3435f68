#include "client/connection.h"

namespace shunter::client {
namespace {

Status ErrorOf(const http::ClientResponse& response) {
  const Json error = JsonField(ParseJsonObject(response.body).value_or(Json()), "error");
  const std::string message = JsonString(error, "message");
  for (int code = 1; code <= static_cast<int>(StatusCode::kUnauthenticated); ++code) {
    if (absl::StatusCodeToString(static_cast<StatusCode>(code)) == JsonString(error, "status")) {
      return {static_cast<StatusCode>(code), message};
    }
  }
  return Unavailable("The service answered {}: {}", response.status, Trim(response.body));
}

}  // namespace

StatusOr<http::ClientResponse> Connection::Send(http::ClientRequest request) {
  request.url = "http://localhost" + request.url;
  request.headers.push_back("Authorization: Bearer " + token_);
  ASSIGN_OR_RETURN(http::ClientResponse response, http_.Send(request));
  if (response.status >= 400) return ErrorOf(response);
  return response;
}

StatusOr<Json> Connection::Call(const std::string& method, const std::string& path,
                                const std::string& body) {
  ASSIGN_OR_RETURN(const http::ClientResponse response,
                   Send({.method = method,
                         .url = path,
                         .headers = {"Content-Type: application/json"},
                         .body = body}));
  return response.body.empty() ? Json::object() : ParseJsonObject(response.body);
}

}  // namespace shunter::client
