#include "base/crypto.h"

#include <fcntl.h>
#include <nettle/hmac.h>
#include <nettle/memops.h>
#include <nettle/sha2.h>
#include <sys/random.h>

#include <cstdlib>

#include "base/encoding.h"
#include "base/file.h"

// Nettle does the work. OpenSSL loads its providers on first use, which costs each command two
// milliseconds, and they cannot be linked into a static program.
namespace shunter {
namespace {

const uint8_t* Unsigned(std::string_view bytes) {
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

class Hasher {
 public:
  Hasher() { sha256_init(&context_); }
  void Add(std::string_view bytes) { sha256_update(&context_, bytes.size(), Unsigned(bytes)); }
  std::string Finish() {
    std::string digest(SHA256_DIGEST_SIZE, '\0');
    sha256_digest(&context_, digest.size(), reinterpret_cast<uint8_t*>(digest.data()));
    return HexEncode(digest);
  }

 private:
  sha256_ctx context_{};
};

void FillRandom(void* bytes, size_t count) {
  // Up to 256 bytes never fail or come short, and there is no safe way on without them.
  if (getrandom(bytes, count, 0) != static_cast<ssize_t>(count)) std::abort();
}

}  // namespace

std::string Sha256(std::string_view bytes) {
  Hasher hasher;
  hasher.Add(bytes);
  return hasher.Finish();
}

StatusOr<std::string> Sha256OfFile(const std::string& path) {
  ASSIGN_OR_RETURN(const Fd file, Open(path, O_RDONLY));
  Hasher hasher;
  RETURN_IF_ERROR(ForEachBlock(file.Get(), [&](std::string_view block) {
    hasher.Add(block);
    return OkStatus();
  }));
  return hasher.Finish();
}

std::array<uint8_t, 32> HmacSha256(std::string_view key, std::string_view message) {
  hmac_sha256_ctx context{};
  hmac_sha256_set_key(&context, key.size(), Unsigned(key));
  hmac_sha256_update(&context, message.size(), Unsigned(message));
  std::array<uint8_t, 32> mac{};
  hmac_sha256_digest(&context, mac.size(), mac.data());
  return mac;
}

std::string RandomHex(size_t byte_count) {
  std::string bytes(byte_count, '\0');
  FillRandom(bytes.data(), bytes.size());
  return HexEncode(bytes);
}

uint64_t RandomNumber() {
  uint64_t number = 0;
  FillRandom(&number, sizeof number);
  return number;
}

bool SecretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && memeql_sec(a.data(), b.data(), a.size()) != 0;
}

}  // namespace shunter
