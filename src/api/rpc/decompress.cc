#include "api/rpc/decompress.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

namespace shunter::rpc {

StatusOr<std::string> Decompress(std::string_view message, size_t limit) {
  constexpr int kEitherHeader = 32;
  constexpr size_t kFirstSize = 4096;
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(message.data()),
                  .avail_in = static_cast<uInt>(message.size())};
  if (inflateInit2(&stream, MAX_WBITS + kEitherHeader) != Z_OK)
    return Internal("There is no memory to decompress the request.");
  std::string plain;
  int result = Z_OK;
  while (result == Z_OK && stream.avail_out == 0 && stream.total_out <= limit) {
    plain.resize(std::min(std::max(2 * plain.size(), kFirstSize), limit + 1));
    stream.next_out = reinterpret_cast<Bytef*>(plain.data()) + stream.total_out;
    stream.avail_out = static_cast<uInt>(plain.size() - stream.total_out);
    result = inflate(&stream, Z_NO_FLUSH);
  }
  inflateEnd(&stream);
  if (stream.total_out > limit) {
    return absl::ResourceExhaustedError(
        Format("The request, decompressed, is over the limit of {} bytes.", limit));
  }
  if (result != Z_STREAM_END) return InvalidArgument("The request cannot be decompressed.");
  plain.resize(stream.total_out);
  return plain;
}

}  // namespace shunter::rpc
