#include "api/resource/crc32c.h"

#include <isa-l/crc.h>

#include "base/encoding.h"

namespace shunter::resource {

uint32_t ExtendCrc32c(uint32_t crc, std::string_view bytes) {
  return ~crc32_iscsi(reinterpret_cast<unsigned char*>(const_cast<char*>(bytes.data())),
                      static_cast<int>(bytes.size()), ~crc);
}

std::string EncodeCrc32c(uint32_t crc) {
  std::string bytes;
  for (const unsigned shift : {24U, 16U, 8U, 0U}) bytes += static_cast<char>(crc >> shift);
  return Base64Encode(bytes);
}

}  // namespace shunter::resource
