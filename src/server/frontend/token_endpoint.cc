#include "server/frontend/token_endpoint.h"

namespace shunter::server {

bool IsTokenRequest(const http::Request& request) {
  return request.method == "POST" &&
         (request.path == "/token" || request.path == "/o/oauth2/token" ||
          MatchesWildcard(request.path, "/oauth2/v*/token"));
}

http::Response AnswerTokenRequest(const http::Request& request,
                                  const std::function<Status(std::string_view)>& verify) {
  constexpr size_t kLargestForm = size_t{64} << 10U;
  const std::string body = request.body->ReadAll(kLargestForm).value_or("");
  const Json form = ParseJsonObject(body).value_or(Json(http::ParseQuery(body)));
  const std::string token =
      JsonString(form, form.contains("assertion") ? "assertion" : "refresh_token");
  const Status verified = verify(token);
  if (!verified.ok()) {
    return http::JsonResponse(
        {{"error", "invalid_grant"}, {"error_description", MessageOf(verified)}}, 400);
  }
  return http::JsonResponse(
      {{"access_token", token}, {"expires_in", 3600}, {"token_type", "Bearer"}});
}

}  // namespace shunter::server
