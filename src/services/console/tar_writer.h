#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "net/http/stream.h"

namespace shunter::console {

// Writes a tar file, in GNU's format, as the chunks of an HTTP body. Names and files may have any
// size. A file's content goes through Write(), after its Begin().
class TarWriter final : public http::Stream {
 public:
  explicit TarWriter(http::Stream* connection) : connection_(connection) {}

  // A name that ends in a slash is a folder.
  Status Begin(const std::string& name, int64_t size, Nanos time);
  Status Write(std::string_view bytes) override;
  // Only this ends the body, so a browser never takes a part for the whole.
  Status Finish();

  bool IsTls() const override { return connection_->IsTls(); }
  StatusOr<size_t> Read(std::span<char> /*buffer*/) override { return 0; }

 private:
  std::string Padding() const;

  http::Stream* connection_;
  size_t written_ = 0;
};

}  // namespace shunter::console
