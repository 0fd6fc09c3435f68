#include "base/crypto.h"

// OpenSSL's newer interface loads its providers on first use, which costs each command two
// milliseconds and cannot be linked into the static supervisor.
#define OPENSSL_SUPPRESS_DEPRECATED
#include <fcntl.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <sys/random.h>

#include <cstdlib>

#include "base/encoding.h"
#include "base/file.h"

namespace shunter {
namespace {

class Hasher {
 public:
  Hasher() { SHA256_Init(&context_); }
  void Add(std::string_view bytes) { SHA256_Update(&context_, bytes.data(), bytes.size()); }
  std::string Finish() {
    std::string digest(SHA256_DIGEST_LENGTH, '\0');
    SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context_);
    return HexEncode(digest);
  }

 private:
  SHA256_CTX context_{};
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
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

}  // namespace shunter
