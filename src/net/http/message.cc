#include "net/http/message.h"

#include <array>
#include <boost/beast/http/status.hpp>

#include "base/encoding.h"

namespace shunter::http {
namespace {

std::string_view ReasonPhrase(int status) {
  // Google's resumable uploads give this code a meaning of their own.
  if (status == 308) return "Resume Incomplete";
  return boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status));
}

Parameters ParseParameters(std::string_view text) {
  Parameters parameters;
  for (const std::string& pair : Split(ReplaceAll(text, "+", " "), '&')) {
    const auto [name, value] = Cut(pair, "=");
    if (!name.empty()) parameters.emplace_back(PercentDecode(name), PercentDecode(value));
  }
  return parameters;
}

// A map keeps the first of equal keys.
StringMap LastValues(const Parameters& parameters) {
  return {parameters.rbegin(), parameters.rend()};
}

}  // namespace

StatusOr<std::string> Reader::ReadAll(size_t limit) {
  std::string bytes;
  std::array<char, 16384> buffer{};
  while (bytes.size() <= limit && Promised() <= limit) {
    ASSIGN_OR_RETURN(const size_t count, Read(buffer));
    if (count == 0) return bytes;
    bytes.append(buffer.data(), count);
  }
  return InvalidArgument("The request's body is over the limit of {} bytes.", limit);
}

StatusOr<size_t> StringReader::Read(std::span<char> buffer) {
  const size_t count = rest_.copy(buffer.data(), buffer.size());
  rest_.remove_prefix(count);
  return count;
}

void Request::SetTarget(std::string_view target) {
  if (ConsumePrefix(target, "https://") || ConsumePrefix(target, "http://")) {
    target.remove_prefix(std::min(target.find('/'), target.size()));
  }
  const auto [before, after] = Cut(target, "?");
  path = before;
  parameters = ParseParameters(after);
  query = LastValues(parameters);
}

Status Request::CheckSingleValues() const {
  for (const auto& [name, value] : parameters) {
    // Clients append alt=media to links that have alt=json. IAM's permissions are a list.
    if (name == "alt" || name == "permissions" || value == Query(name)) continue;
    return TwoValuesError(name, value, Query(name));
  }
  return OkStatus();
}

StatusOr<Json> Request::ReadJson() const {
  ASSIGN_OR_RETURN(const std::string text, body->ReadAll(kLargestRequest));
  return Trim(text).empty() ? Json::object() : ParseJsonObject(text);
}

std::string Request::Origin() const {
  return Format("{}://{}", over_tls ? "https" : "http", Header("host"));
}

std::string Response::Head() const { return HeadFor(length.value_or(std::ssize(body))); }

std::string Response::HeadFor(std::optional<int64_t> bytes) const {
  std::string head = Format("HTTP/1.1 {} {}\r\n", status, ReasonPhrase(status));
  for (const auto& [name, value] : headers) {
    // Users choose some names and values. None may end its line and begin another.
    std::string line = Format("{}: {}", name, value);
    std::erase_if(line, [](unsigned char c) { return c < ' ' || c == 0x7F; });
    head += line + "\r\n";
  }
  if (status != 204 && status != 304) {
    head += bytes ? Format("Content-Length: {}\r\n", *bytes) : "Transfer-Encoding: chunked\r\n";
  }
  return head + "\r\n";
}

Response JsonResponse(const Json& body, int status) {
  return JsonTextResponse(DumpJson(body) + "\n", status);
}

StatusOr<Response> Respond(const StatusOr<Json>& answer) {
  RETURN_IF_ERROR(answer.status());
  return JsonResponse(*answer);
}

Response JsonTextResponse(std::string body, int status) {
  return {.status = status,
          .headers = {{"Content-Type", "application/json; charset=UTF-8"}},
          .body = std::move(body)};
}

int HttpStatusOf(StatusCode code) {
  switch (code) {
    case StatusCode::kInvalidArgument:
    case StatusCode::kFailedPrecondition:
    case StatusCode::kOutOfRange:
      return 400;
    case StatusCode::kUnauthenticated:
      return 401;
    case StatusCode::kPermissionDenied:
      return 403;
    case StatusCode::kNotFound:
      return 404;
    case StatusCode::kAlreadyExists:
    case StatusCode::kAborted:
      return 409;
    case StatusCode::kResourceExhausted:
      return 429;
    case StatusCode::kUnimplemented:
      return 501;
    case StatusCode::kUnavailable:
      return 503;
    default:
      return 500;
  }
}

Json ErrorBody(const Status& error, int http_status) {
  return {{"error",
           {{"code", http_status},
            {"status", absl::StatusCodeToString(error.code())},
            {"message", MessageOf(error)}}}};
}

Response ErrorResponse(const Status& error) {
  const int status = HttpStatusOf(error.code());
  return JsonResponse(ErrorBody(error, status), status);
}

Status TwoValuesError(std::string_view name, std::string_view first, std::string_view second) {
  return InvalidArgument("The parameter {} takes one value, and was given {} and {}.", Quoted(name),
                         Quoted(first), Quoted(second));
}

StringMap ParseQuery(std::string_view text) { return LastValues(ParseParameters(text)); }

StringMap ParseHeaderLines(std::string_view text) {
  StringMap headers;
  for (const std::string& line : Split(text, '\n')) {
    const auto [name, value] = Cut(line, ":");
    if (Contains(line, ":")) headers[ToLower(Trim(name))] = Trim(value);
  }
  return headers;
}

}  // namespace shunter::http
