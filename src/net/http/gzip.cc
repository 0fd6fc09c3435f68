#include "net/http/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <limits>
#include <string>

namespace shunter::http {
namespace {

constexpr size_t kBlockSize = size_t{64} << 10U;

uInt ZlibSize(size_t size) { return std::min<size_t>(size, std::numeric_limits<uInt>::max()); }

void FreeStream(z_stream* stream) {
  inflateEnd(stream);
  std::default_delete<z_stream>()(stream);
}

class GzipReader final : public Reader {
 public:
  explicit GzipReader(Reader* compressed) : compressed_(compressed) {}

  StatusOr<size_t> Read(std::span<char> buffer) override {
    while (true) {
      ASSIGN_OR_RETURN(const size_t decoded, decoder_.Decode(unused_, buffer));
      allowance_ -= static_cast<int64_t>(decoded);
      if (allowance_ < 0) {
        return InvalidArgument(
            "The request's body expands to over {} MiB and {} times its size. Send it without "
            "Content-Encoding.",
            kExpansionAllowance >> 20U, kMaxExpansion);
      }
      if (decoded > 0) return decoded;
      ASSIGN_OR_RETURN(const size_t received, compressed_->Read(block_));
      if (received == 0) {
        RETURN_IF_ERROR(decoder_.Finish());
        return 0;
      }
      unused_ = {block_.data(), received};
      allowance_ += kMaxExpansion * static_cast<int64_t>(received);
    }
  }

 private:
  Reader* compressed_;
  GzipDecoder decoder_;
  std::string block_ = std::string(kBlockSize, '\0');
  std::string_view unused_;
  int64_t allowance_ = kExpansionAllowance;
};

}  // namespace

GzipDecoder::GzipDecoder() : stream_(new z_stream{}, FreeStream) {
  constexpr int kGzipHeader = 16;
  // If this fails, so does every inflate().
  inflateInit2(stream_.get(), MAX_WBITS + kGzipHeader);
}

StatusOr<size_t> GzipDecoder::Decode(std::string_view& input, std::span<char> output) {
  z_stream& stream = *stream_;
  const uInt room = ZlibSize(output.size());
  stream.next_out = reinterpret_cast<Bytef*>(output.data());
  stream.avail_out = room;
  while (stream.avail_out > 0 && (inside_member_ || !input.empty())) {
    const uInt offered = ZlibSize(input.size());
    stream.next_in = reinterpret_cast<const Bytef*>(input.data());
    stream.avail_in = offered;
    const int result = inflate(&stream, Z_NO_FLUSH);
    input.remove_prefix(offered - stream.avail_in);
    inside_member_ = result != Z_STREAM_END;
    if (result == Z_BUF_ERROR) break;  // It needs more input.
    if (result == Z_STREAM_END) {
      inflateReset(&stream);
    } else if (result != Z_OK) {
      return InvalidArgument("The content is marked as gzip, but cannot be decompressed: {}.",
                             stream.msg == nullptr ? zError(result) : stream.msg);
    }
  }
  return room - stream.avail_out;
}

Status GzipDecoder::DecodeAll(std::string_view input,
                              const std::function<Status(std::string_view)>& take) {
  std::string block(kBlockSize, '\0');
  while (true) {
    ASSIGN_OR_RETURN(const size_t count, Decode(input, block));
    if (count == 0) return OkStatus();
    RETURN_IF_ERROR(take({block.data(), count}));
  }
}

Status GzipDecoder::Finish() const {
  if (inside_member_) return InvalidArgument("The content is marked as gzip, but is cut short.");
  return OkStatus();
}

StatusOr<Response> AnswerDecoded(const Request& request,
                                 const std::function<StatusOr<Response>(const Request&)>& answer) {
  const std::string encoding = ToLower(request.Header("content-encoding"));
  if (encoding.empty() || encoding == "identity") return answer(request);
  if (encoding != "gzip" && encoding != "x-gzip") {
    return InvalidArgument("A request's Content-Encoding must be gzip or identity, not {}.",
                           Quoted(encoding));
  }
  GzipReader body(request.body);
  Request decoded = request;
  decoded.body = &body;
  decoded.headers.erase("content-encoding");
  return answer(decoded);
}

bool AcceptsGzip(const Request& request) {
  return std::ranges::any_of(
      Split(ToLower(request.Header("accept-encoding")), ','), [](const std::string& choice) {
        const auto [name, weight] = Cut(choice, ";");
        return Trim(name) == "gzip" && ParseDouble(Trim(Cut(weight, "=").second)).value_or(1) > 0;
      });
}

}  // namespace shunter::http
