#include "reduce/wire.h"

#include <string>

#include "base/crypto.h"

namespace shunter::reduce {

Token RandomToken() {
  return std::bit_cast<Token>(std::array<uint64_t, 2>{RandomNumber(), RandomNumber()});
}

Proof Prove(std::string_view secret, const Token& challenge, Hello hello) {
  hello.proof = {};
  return HmacSha256(secret, std::string(BytesOf(challenge)).append(BytesOf(hello)));
}

// The label keeps a caller's own proof from being sent back as the listener's.
Proof ProveListener(std::string_view secret, const Token& challenge, const Hello& hello) {
  return HmacSha256(secret,
                    std::string("listener").append(BytesOf(challenge)).append(BytesOf(hello)));
}

}  // namespace shunter::reduce
