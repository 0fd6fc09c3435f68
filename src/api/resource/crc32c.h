#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace shunter::resource {

// The CRC32C of what gave `crc`, followed by `bytes`. That of nothing is 0.
uint32_t ExtendCrc32c(uint32_t crc, std::string_view bytes);

// In base64, most significant byte first, as Cloud Storage writes it.
std::string EncodeCrc32c(uint32_t crc);

}  // namespace shunter::resource
