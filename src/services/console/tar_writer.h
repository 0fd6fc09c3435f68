#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/clock.h"
#include "net/http/stream.h"

struct archive;

namespace shunter::console {

// Writes a tar file as the chunks of an HTTP body. Names and files may have any size. A file's
// content goes through Write(), after its Begin().
class TarWriter final : public http::Stream {
 public:
  explicit TarWriter(http::Stream* connection);
  ~TarWriter() override;

  // A name that ends in a slash is a folder.
  Status Begin(const std::string& name, int64_t size, Nanos time);
  Status Write(std::string_view bytes) override;
  // Only this ends the body, so a browser never takes a part for the whole.
  Status Finish();

  bool IsTls() const override { return connection_->IsTls(); }
  StatusOr<size_t> Read(std::span<char> /*buffer*/) override { return 0; }

 private:
  // For what a call of libarchive has returned.
  Status Check(int64_t result) const;

  http::Stream* connection_;
  // Once it is an error, nothing more is sent.
  Status sent_;
  const std::unique_ptr<archive, int (*)(archive*)> writer_;
};

}  // namespace shunter::console
