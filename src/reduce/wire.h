#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "reduce/operation.h"

// The wire format, which docs/reduction-design.md describes. Structs are sent as they lie in
// memory.
namespace shunter::reduce {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint32_t kWireVersion = 3;
inline constexpr uint32_t kMaxRanks = 1024;
inline constexpr uint32_t kMaxLanes = 16;

using Token = std::array<uint8_t, 16>;
using Proof = std::array<uint8_t, 32>;

// Starts the first message of each side, in this and every later version.
struct Preamble {
  std::array<char, 8> magic = {'s', 'h', 'u', 'n', 't', 'e', 'r', 'R'};
  uint32_t version = kWireVersion;

  bool operator==(const Preamble&) const = default;
};

// From the side that listens.
struct Greeting {
  Preamble preamble;
  // How many lanes it can sum at once.
  uint32_t threads = 1;
  Token challenge{};
};

enum class Purpose : uint32_t {  // NOLINT(performance-enum-size): its size is the wire's.
  kMeeting,
  kControl,
  // Shards whose sums go to every machine.
  kLane,
  // Blocks that two machines send each other.
  kExchange,
  // An exchange for what the machines' leaders agree on, apart from the user's operations.
  kAgreement,
  // A rank asks its leader for the machine's shared memory.
  kMemory,
  // It shows that a reducer is there and has the secret, and then ends.
  kCheck,
};

// The answer to a greeting.
struct Hello {
  Preamble preamble;
  Purpose purpose = Purpose::kControl;
  Token group{};
  // On a lane or an exchange these two count machines.
  uint32_t rank = 0;
  uint32_t size = 0;
  uint32_t lane = 0;
  // A group opens new lanes each time it changes its plan.
  uint32_t epoch = 0;
  // The listener's proof covers this, so that an overheard one is of no use.
  Token challenge{};
  Proof proof{};
};

enum class Admission : uint8_t { kAdmitted = 1, kWrongSecret, kWrongGroup };

// The answer to a hello.
struct Reply {
  Admission admission = Admission::kWrongGroup;
  // All zeros unless the caller is admitted.
  Proof proof{};
};

// Headers and padded payloads are multiples of this, so no header or element straddles the end of a
// ring, and kernels have no tails.
inline constexpr uint64_t kUnit = 64;

// Precedes each shard on a lane, both ways, and each block on an exchange.
struct ShardHeader {
  Signature signature;
  // As if all that the group sends this way lay end to end.
  uint64_t position = 0;
  uint64_t bytes = 0;
  std::array<uint64_t, 3> reserved{};

  bool operator==(const ShardHeader&) const = default;
};

static_assert(sizeof(Greeting) == 32 && sizeof(Hello) == 96 && sizeof(Reply) == 33 &&
              sizeof(ShardHeader) == kUnit);
static_assert(std::has_unique_object_representations_v<Hello> &&
              std::has_unique_object_representations_v<ShardHeader>);

constexpr uint64_t Padded(uint64_t bytes) { return (bytes + kUnit - 1) / kUnit * kUnit; }

template <typename T>
std::string_view BytesOf(const T& message) {
  return {reinterpret_cast<const char*>(&message), sizeof message};
}

Token RandomToken();
// Shows that the sender of `hello` knows `secret`, and is good for one challenge only.
Proof Prove(std::string_view secret, const Token& challenge, Hello hello);
// Shows that the listener who sent `challenge` and then got `hello` knows `secret` too.
Proof ProveListener(std::string_view secret, const Token& challenge, const Hello& hello);

}  // namespace shunter::reduce
