#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/file.h"
#include "base/json.h"
#include "base/status.h"

namespace shunter::http {

// A body that is read as it arrives.
class Reader {
 public:
  Reader() = default;
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;
  virtual ~Reader() = default;

  // Returns 0 only at the body's proper end. A body that is cut short is an error.
  virtual StatusOr<size_t> Read(std::span<char> buffer) = 0;
  // The bytes to come, if the sender has said; otherwise 0.
  virtual uint64_t Promised() const { return 0; }
  // INVALID_ARGUMENT past `limit` bytes.
  StatusOr<std::string> ReadAll(size_t limit);
};

class StringReader final : public Reader {
 public:
  explicit StringReader(std::string_view bytes) : rest_(bytes) {}
  StatusOr<size_t> Read(std::span<char> buffer) override;

 private:
  std::string_view rest_;
};

// The most that a request's body may hold, unless it is an object's content.
inline constexpr size_t kLargestRequest = size_t{4} << 20U;

using Parameters = std::vector<std::pair<std::string, std::string>>;

struct Request {
  std::string method;
  // Still percent-encoded, since an encoded slash differs from a plain one.
  std::string path;
  // The last value of each parameter.
  StringMap query;
  // All of them, in their order, for a route that takes a list.
  Parameters parameters;
  // By lower-case name.
  StringMap headers;
  bool over_tls = false;
  Reader* body = nullptr;

  // Sets `path`, `query` and `parameters`.
  void SetTarget(std::string_view target);
  std::string Query(std::string_view name) const { return Lookup(query, name); }
  std::string Header(std::string_view name) const { return Lookup(headers, name); }
  // For a route that reads `query`: INVALID_ARGUMENT if that would lose one of a parameter's
  // values.
  Status CheckSingleValues() const;
  // An empty body is an empty object.
  StatusOr<Json> ReadJson() const;
  // "https://HOST", as the client named it.
  std::string Origin() const;
};

class Stream;

struct Response {
  int status = 200;
  std::vector<std::pair<std::string, std::string>> headers;
  std::string body;
  // Set for a body that is too large for `body`. Unless the request is HEAD, `send` writes it.
  std::optional<int64_t> length;
  std::function<Status(Stream&)> send;
  // If set, it writes the whole answer, head and all, in place of the rest.
  std::function<Status(Stream&)> relay;

  // The status line and headers, through the blank line.
  std::string Head() const;
  // The same for a body that is sent apart: in chunks, if it has no length.
  std::string HeadFor(std::optional<int64_t> bytes) const;
};

Response JsonResponse(const Json& body, int status = 200);
StatusOr<Response> Respond(const StatusOr<Json>& answer);
Response JsonTextResponse(std::string body, int status = 200);

// The status that Google's REST APIs give a code.
int HttpStatusOf(StatusCode code);
// `{"error": {"code", "status", "message"}}`, to which a caller may add.
Json ErrorBody(const Status& error, int http_status);
Response ErrorResponse(const Status& error);

// For a parameter that is not a list.
Status TwoValuesError(std::string_view name, std::string_view first, std::string_view second);
// Reads `a=1&b=2`, from a URL or a form.
StringMap ParseQuery(std::string_view text);
// Reads `Name: value` lines.
StringMap ParseHeaderLines(std::string_view text);

}  // namespace shunter::http
