#pragma once

#include <string>
#include <string_view>

#include "base/crypto.h"

// The id of a resumable or multipart upload. It begins the names of the upload's files.
namespace shunter::storage {

inline constexpr size_t kUploadIdBytes = 16;

inline std::string NewUploadId() { return RandomHex(kUploadIdBytes); }

inline bool IsUploadId(std::string_view text) {
  return text.size() == 2 * kUploadIdBytes &&
         text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace shunter::storage
