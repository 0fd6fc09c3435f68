#include "reduce/reducer.h"

#include <thread>

#include "base/crypto.h"
#include "base/encoding.h"
#include "reduce/testing.h"

namespace shunter::reduce {
namespace {

Nanos Soon() { return SteadyNanos() + kMinute; }

// The protocol by hand, so that it can also be broken.
class ReducerTest : public testing::Test {
 protected:
  Fd Greeted(Greeting& greeting) const {
    Fd socket = Connect(reducer.Address(), Soon());
    EXPECT_TRUE(ReceiveExactly(socket.Get(), &greeting, sizeof greeting, Soon()));
    return socket;
  }

  // Not open if it was refused.
  Fd Enter(Hello hello, std::string_view secret = "secret") const {
    Greeting greeting;
    Fd socket = Greeted(greeting);
    hello.proof = Prove(secret, greeting.challenge, hello);
    return IsAdmitted(socket, hello) ? std::move(socket) : Fd();
  }

  static bool IsAdmitted(const Fd& socket, const Hello& hello) {
    Reply reply;
    return SendExactly(socket.Get(), BytesOf(hello), Soon()) &&
           ReceiveExactly(socket.Get(), &reply, sizeof reply, Soon()) &&
           reply.admission == Admission::kAdmitted;
  }

  static bool IsDropped(const Fd& socket) {
    char byte = 0;
    return AwaitReadable(socket.Get(), Soon()) && recv(socket.Get(), &byte, 1, 0) <= 0;
  }

  static Hello OfRank(uint32_t rank) {
    return {.purpose = Purpose::kLane, .rank = rank, .size = 2};
  }

  static std::string Stream(uint64_t count, char value, Type type = Type::kUint8) {
    const ShardHeader header{.signature = {.count = count, .type = type, .wire_type = type},
                             .bytes = count};
    return std::string(BytesOf(header)) + std::string(count, value) +
           std::string(Padded(count) - count, 0);
  }

  static std::string Read(const Fd& socket, size_t bytes) {
    std::string text(bytes, 0);
    return ReceiveExactly(socket.Get(), text.data(), bytes, Soon()) ? text : "";
  }

  static void ExpectToSum(const Fd& first, const Fd& second) {
    SendExactly(first.Get(), Stream(100, 1), Soon());
    SendExactly(second.Get(), Stream(100, 2), Soon());
    for (const Fd* socket : {&first, &second}) EXPECT_EQ(Read(*socket, 192), Stream(100, 3));
  }

  Reducer reducer{{.listen = {.host = "127.0.0.1"}, .secret = "secret", .threads = 2}};
};

TEST(WireTest, ProofsAreStandardHmac) {
  // Test cases 2 and 6 of RFC 4231.
  EXPECT_THAT(HexEncode(BytesOf(HmacSha256("Jefe", "what do ya want for nothing?"))),
              testing::StartsWith("5bdcc146bf60754e6a042426089575c7"));
  EXPECT_THAT(
      HexEncode(BytesOf(HmacSha256(std::string(131, '\xAA'),
                                   "Test Using Larger Than Block-Size Key - Hash Key First"))),
      testing::StartsWith("60e431591ee0b67f0d8a26aacbf5b77f"));
}

TEST_F(ReducerTest, ProvesTheSecretForOneChallengeAndOnlyToThoseWhoKnowIt) {
  for (const std::string_view secret : {"secret", "guess"}) {
    Greeting greeting;
    const Fd socket = Greeted(greeting);
    Hello hello{.size = 1, .challenge = RandomToken()};
    hello.proof = Prove(secret, greeting.challenge, hello);
    Reply reply;
    ASSERT_TRUE(SendExactly(socket.Get(), BytesOf(hello), Soon()) &&
                ReceiveExactly(socket.Get(), &reply, sizeof reply, Soon()));
    EXPECT_EQ(reply.proof,
              secret == "secret" ? ProveListener(secret, greeting.challenge, hello) : Proof());
    hello.challenge = RandomToken();
    EXPECT_NE(reply.proof, ProveListener(secret, greeting.challenge, hello));
  }
}

TEST_F(ReducerTest, SumsComeBackWhileTheRestIsStillToBeSent) {
  const Fd first = Enter(OfRank(0));
  const Fd second = Enter(OfRank(1));
  const std::string expected = Stream(1000, 3);
  SendExactly(first.Get(), Stream(1000, 1), Soon());
  const std::string slow = Stream(1000, 2);
  for (const char byte : slow.substr(0, 200)) SendExactly(second.Get(), {&byte, 1}, Soon());
  EXPECT_EQ(Read(first, 192), expected.substr(0, 192));
  SendExactly(second.Get(), slow.substr(200), Soon());
  EXPECT_EQ(Read(first, expected.size() - 192), expected.substr(192));
}

TEST_F(ReducerTest, ARankThatReadsLateGetsEverySum) {
  constexpr size_t kMoreThanAllBuffers = size_t{40} << 20U;
  // Enough of them to share pages.
  std::array<Fd, 5> ranks;
  for (uint32_t rank = 0; rank < ranks.size(); ++rank)
    ranks.at(rank) = Enter({.purpose = Purpose::kLane, .rank = rank, .size = ranks.size()});
  std::string stream = Stream(kMoreThanAllBuffers, 0);
  std::string expected = stream;
  for (size_t i = kUnit; i < stream.size(); i += 61) {
    stream[i] = static_cast<char>(i % 23);
    expected[i] = static_cast<char>(i % 23 * ranks.size());
  }
  std::array<std::string, 5> sums;
  {
    std::vector<std::jthread> threads;
    for (const int rank : {0, 1, 2, 3, 4}) {
      threads.emplace_back([&, rank] { SendExactly(ranks.at(rank).Get(), stream, Soon()); });
      threads.emplace_back([&, rank] {
        SleepFor(50 * kMillisecond * rank);
        sums.at(rank) = Read(ranks.at(rank), stream.size());
      });
    }
  }
  EXPECT_TRUE(std::ranges::count(sums, expected) == 5);
}

TEST_F(ReducerTest, StrangersAreDroppedAndHarmNoGroup) {
  const Fd first = Enter(OfRank(0));
  EXPECT_FALSE(Enter(OfRank(1), "guess").IsOpen());
  EXPECT_FALSE(Enter(OfRank(1), "").IsOpen());
  EXPECT_FALSE(Enter(OfRank(2)).IsOpen());
  EXPECT_FALSE(Enter({.purpose = Purpose::kLane, .size = UINT32_MAX}).IsOpen());
  EXPECT_FALSE(Enter({.preamble = {.version = kWireVersion + 1}, .size = 2}).IsOpen());

  Greeting greeting;
  const Fd overheard = Greeted(greeting);
  Hello replayed = OfRank(1);
  replayed.proof = Prove("secret", greeting.challenge, replayed);
  EXPECT_FALSE(IsAdmitted(Greeted(greeting), replayed));

  std::mt19937_64 random(2);
  for (int i = 0; i < 100; ++i) {
    const Fd socket = Greeted(greeting);
    const Bytes garbage = RandomElements(Type::kUint8, 4 + random() % 300, random);
    SendExactly(socket.Get(), {reinterpret_cast<const char*>(garbage.data()), garbage.size()},
                Soon());
    EXPECT_TRUE(IsDropped(socket));
  }
  const Fd second = Enter(OfRank(1));
  ExpectToSum(first, second);
  EXPECT_TRUE(IsDropped(Enter(OfRank(1))));
  ExpectToSum(first, second);
}

TEST_F(ReducerTest, HeadersThatDifferOrMeanNothingAreNeverSummed) {
  const std::string unknown = Stream(100, 1, std::bit_cast<Type>(uint8_t{200}));
  for (const auto& [one, other] :
       {std::pair(Stream(100, 1), Stream(101, 1)),
        std::pair(Stream(128, 1), Stream(128, 1, Type::kInt8)), std::pair(unknown, unknown)}) {
    Hello hello = OfRank(0);
    hello.group = RandomToken();
    const Fd first = Enter(hello);
    hello.rank = 1;
    const Fd second = Enter(hello);
    SendExactly(first.Get(), one, Soon());
    SendExactly(second.Get(), other, Soon());
    EXPECT_FALSE(AwaitReadable(first.Get(), SteadyNanos() + 100 * kMillisecond));
  }
  ExpectToSum(Enter(OfRank(0)), Enter(OfRank(1)));
}

}  // namespace
}  // namespace shunter::reduce
