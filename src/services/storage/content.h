#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "services/storage/object_store.h"

namespace shunter::storage {

struct ByteRange {
  int64_t first = 0;
  int64_t end = 0;
};

// Whether a file that is being appended to may be read up to the size that it had when it was
// opened. That is refused at first: a request that names a generation must open it again, and fail.
enum class Growth : uint8_t { kRefuse, kAccept };

// Bytes of one version of an object, whatever a job does to its file while they are read.
class Content {
 public:
  // ABORTED if the file is being written. Opening it again may help: see RetryWhileChanging().
  static StatusOr<Content> Pin(OpenedObject opened, ByteRange range, Growth growth);

  const Object& Source() const { return opened_.object; }

  // ABORTED if the bytes are not all of that version. `take` gets the last block only once that is
  // known, so a receiver that counts bytes never mistakes a mix for the whole.
  Status Read(const std::function<Status(std::string_view)>& take) const;

 private:
  Content(OpenedObject opened, ByteRange range) : opened_(std::move(opened)), range_(range) {}
  Status ChangedError() const;

  OpenedObject opened_;
  ByteRange range_;
  // If it is known, it decides in place of the file's times, which an append would move too.
  std::optional<uint32_t> crc32c_;
};

// `attempt` takes a Growth, opens an object and pins its content.
template <typename Attempt>
auto RetryWhileChanging(const Attempt& attempt) {
  constexpr int kMaxRetries = 5;
  auto result = attempt(Growth::kRefuse);
  for (int i = 0; i < kMaxRetries && absl::IsAborted(result.status()); ++i)
    result = attempt(Growth::kAccept);
  return result;
}

}  // namespace shunter::storage
