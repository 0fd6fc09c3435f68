#include "server/frontend/token_endpoint.h"

namespace shunter::server {

bool IsTokenRequest(const http::Request& request) {
  return request.method == "POST" &&
         (request.path == "/token" || request.path == "/o/oauth2/token" ||
          MatchesWildcard(request.path, "/oauth2/v*/token"));
}

http::Response AnswerTokenRequest(const http::Request& request,
                                  const auth::ServiceAccountKeys& keys,
                                  const std::function<Status(std::string_view)>& verify) {
  constexpr size_t kLargestForm = size_t{64} << 10U;
  const std::string body = request.body->ReadAll(kLargestForm).value_or("");
  const Json form = ParseJsonObject(body).value_or(Json(http::ParseQuery(body)));
  const std::string refresh_token = JsonString(form, "refresh_token");
  const StatusOr<std::string> token =
      refresh_token.empty() ? keys.TradeAssertion(JsonString(form, "assertion")) : refresh_token;
  if (const Status verified = token.ok() ? verify(*token) : token.status(); !verified.ok()) {
    return http::JsonResponse(
        {{"error", "invalid_grant"}, {"error_description", MessageOf(verified)}}, 400);
  }
  return http::JsonResponse(
      {{"access_token", *token}, {"expires_in", 3600}, {"token_type", "Bearer"}});
}

}  // namespace shunter::server
