#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string_view>

#include "base/status.h"
#include "net/http/message.h"

struct z_stream_s;  // NOLINT(readability-identifier-naming): zlib's own.

namespace shunter::http {

// Decompresses gzip data that comes in pieces. As in gunzip, members may follow one another.
// Damaged data is INVALID_ARGUMENT.
class GzipDecoder {
 public:
  GzipDecoder();

  // Uses up the start of `input`, and returns how much of `output` it filled. That is 0 only once
  // all of `input` is used and no output is left.
  StatusOr<size_t> Decode(std::string_view& input, std::span<char> output);
  // Passes `take` all that `input` gives, a block at a time.
  Status DecodeAll(std::string_view input, const std::function<Status(std::string_view)>& take);
  // Call it after the last input. It fails if the data was cut short.
  Status Finish() const;

 private:
  std::unique_ptr<z_stream_s, void (*)(z_stream_s*)> stream_;
  bool inside_member_ = false;
};

// A compressed request may grow to this many bytes, and by kMaxExpansion more for each that is
// sent.
inline constexpr int64_t kExpansionAllowance = int64_t{256} << 20U;
inline constexpr int64_t kMaxExpansion = 200;

// Passes `answer` the request as it was before its Content-Encoding was applied. The body is
// decoded as it is read. INVALID_ARGUMENT for another encoding than gzip.
StatusOr<Response> AnswerDecoded(const Request& request,
                                 const std::function<StatusOr<Response>(const Request&)>& answer);

// Whether the request's Accept-Encoding allows gzip.
bool AcceptsGzip(const Request& request);

}  // namespace shunter::http
