#include "api/rpc/decompress.h"

#include <gtest/gtest.h>
#include <zlib.h>

namespace shunter::rpc {
namespace {

std::string Compressed(const std::string& plain) {
  uLongf size = compressBound(plain.size());
  std::string message(size, 0);
  compress(reinterpret_cast<Bytef*>(message.data()), &size,
           reinterpret_cast<const Bytef*>(plain.data()), plain.size());
  return message.substr(0, size);
}

TEST(Decompress, GivesEveryByteUpToTheLimitAndRefusesMoreOrLess) {
  for (const size_t size : {1, 4095, 4096, 4097, 8192, 100'000}) {
    SCOPED_TRACE(size);
    std::string plain;
    for (size_t i = 0; i < size; ++i) plain += static_cast<char>(i * i / 7);
    const std::string message = Compressed(plain);
    EXPECT_EQ(Decompress(message, size).value_or(""), plain);
    EXPECT_EQ(Decompress(message, 10 * size).value_or(""), plain);
    EXPECT_TRUE(absl::IsResourceExhausted(Decompress(message, size - 1).status()));
    const std::string cut = message.substr(0, message.size() - 1);
    EXPECT_TRUE(absl::IsInvalidArgument(Decompress(cut, size).status()));
  }
}

}  // namespace
}  // namespace shunter::rpc
