#include "services/storage/json/batch.h"

#include "base/crypto.h"
#include "net/http/multipart.h"
#include "services/storage/errors.h"

namespace shunter::storage {
namespace {

constexpr size_t kMaxRequests = 1000;

struct Part {
  std::string id;
  std::string text;
};

// All of them before any runs, so that a batch that is cut short or too large does nothing.
StatusOr<std::vector<Part>> ReadParts(const http::Request& batch) {
  ASSIGN_OR_RETURN(const std::string boundary,
                   http::MultipartReader::BoundaryOf(batch.Header("content-type")));
  ASSIGN_OR_RETURN(const std::string body, batch.body->ReadAll(http::kLargestRequest));
  // Clients mix line ends in one batch, and its parts are all text.
  const std::string text = ReplaceAll(body, "\r\n", "\n");
  http::StringReader source(text);
  http::MultipartReader reader(&source, boundary);
  std::vector<Part> parts;
  while (parts.size() <= kMaxRequests) {
    ASSIGN_OR_RETURN(const std::optional<StringMap> headers, reader.NextPart());
    if (!headers) return parts;
    ASSIGN_OR_RETURN(std::string request, reader.ReadAll(http::kLargestRequest));
    std::string id = Lookup(*headers, "content-id");
    std::erase_if(id, [](char c) { return c == '<' || c == '>' || c == '\r'; });
    parts.push_back({.id = std::move(id), .text = std::move(request)});
  }
  return InvalidArgument("A batch holds at most {} requests.", kMaxRequests);
}

http::Response AnswerPart(const http::Request& batch, std::string_view text,
                          const http::Handler& handle) {
  const auto [head, body] = Cut(Trim(text), "\n\n");
  const auto [line, headers] = Cut(head, "\n");
  const auto [method, rest] = Cut(line, " ");
  http::StringReader reader(body);
  http::Request request{.method = std::string(method),
                        .headers = http::ParseHeaderLines(headers),
                        .over_tls = batch.over_tls,
                        .body = &reader};
  request.SetTarget(Cut(rest, " HTTP/").first);
  request.headers["host"] = batch.Header("host");
  if (!request.path.starts_with("/storage/v1/") || request.Query("alt") == "media") {
    return StorageError(
        InvalidArgument("A batch cannot hold uploads, downloads or other batches."));
  }
  return handle(request);
}

}  // namespace

StatusOr<http::Response> AnswerBatch(const http::Request& batch, const http::Handler& handle) {
  ASSIGN_OR_RETURN(const std::vector<Part> parts, ReadParts(batch));
  // gcsfs splits the answer on the text after `=`, so the boundary is long and has no quotes.
  const std::string boundary = "batch_" + RandomHex(16);
  http::Response response{.headers = {{"Content-Type", "multipart/mixed; boundary=" + boundary}}};
  for (const Part& part : parts) {
    const http::Response answer = AnswerPart(batch, part.text, handle);
    response.body += Format(
        "--{}\r\nContent-Type: application/http\r\nContent-ID: <response-{}>\r\n\r\n{}{}\r\n",
        boundary, part.id, answer.Head(), answer.body);
  }
  response.body += Format("--{}--\r\n", boundary);
  return response;
}

}  // namespace shunter::storage
