#include "client/connection.h"

#include "base/encoding.h"

namespace shunter::client {
namespace {

// Cloud Storage's errors name no code.
StatusCode CodeOf(int http_status) {
  static const std::map<int, StatusCode> kCodes = {
      {400, StatusCode::kInvalidArgument},  {401, StatusCode::kUnauthenticated},
      {403, StatusCode::kPermissionDenied}, {404, StatusCode::kNotFound},
      {408, StatusCode::kUnavailable},      {409, StatusCode::kAlreadyExists},
      {410, StatusCode::kNotFound},         {429, StatusCode::kResourceExhausted}};
  if (kCodes.contains(http_status)) return kCodes.at(http_status);
  return http_status < 500 ? StatusCode::kFailedPrecondition : StatusCode::kUnavailable;
}

}  // namespace

Status ErrorOf(const http::ClientResponse& response) {
  const Json error = JsonField(ParseJsonObject(response.body).value_or(Json()), "error");
  const std::string message = JsonString(error, "message");
  for (int code = 1; code <= static_cast<int>(StatusCode::kUnauthenticated); ++code) {
    if (absl::StatusCodeToString(static_cast<StatusCode>(code)) == JsonString(error, "status")) {
      return {static_cast<StatusCode>(code), message};
    }
  }
  return {CodeOf(response.status),
          message.empty()
              ? Format("The service answered {}: {}", response.status, Quoted(Trim(response.body)))
              : message};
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

Status Connection::ForEach(const std::string& path, const std::string& field,
                           const std::function<StatusOr<bool>(const Json&)>& visit) {
  std::string token;
  do {
    ASSIGN_OR_RETURN(
        const Json page,
        Call("GET", token.empty() ? path : path + "&pageToken=" + PercentEncode(token)));
    for (const Json& item : JsonField(page, field)) {
      ASSIGN_OR_RETURN(const bool go_on, visit(item));
      if (!go_on) return OkStatus();
    }
    token = JsonString(page, "nextPageToken");
  } while (!token.empty());
  return OkStatus();
}

StatusOr<http::ClientResponse> LocalConnection::Send(http::ClientRequest request) {
  request.url = "http://localhost" + request.url;
  request.headers.push_back("Authorization: Bearer " + token_);
  ASSIGN_OR_RETURN(http::ClientResponse response, http_.Send(request));
  if (response.status >= 400) return ErrorOf(response);
  return response;
}

}  // namespace shunter::client
