#include "reduce/client/link.h"

#include <sys/socket.h>

#include "reduce/sockets.h"
#include "reduce/testing.h"

namespace shunter::reduce {
namespace {

// The test is the other end, and returns the stream in pieces of its own choosing.
class LinkTest : public testing::Test {
 protected:
  LinkTest() {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends.data());
    other = Fd(ends[1]);
    const int tiny = 1;
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &tiny, sizeof tiny);
    loop.Call([&] { link = std::make_unique<Link>(loop, Fd(ends[0]), Link::Role(), crowding); });
  }
  ~LinkTest() override { loop.Stop(); }

  std::shared_ptr<Request> Start(Bytes& buffer, Type wire_type) {
    const Signature signature{.count = buffer.size() / sizeof(float), .wire_type = wire_type};
    auto request = std::make_shared<Request>(signature, 1);
    request->wire_bytes = signature.WireBytes();
    loop.Call([&] {
      link->Add({.request = request,
                 .header = {.signature = signature, .bytes = signature.WireBytes()},
                 .input = buffer.data(),
                 .output = buffer.data()});
    });
    return request;
  }

  std::string Take(size_t bytes) const {
    std::string piece(bytes, 0);
    EXPECT_TRUE(ReceiveExactly(other.Get(), piece.data(), bytes, SteadyNanos() + kMinute));
    return piece;
  }

  // Returns once the link has seen it.
  void Give(std::string_view piece) {
    SendExactly(other.Get(), piece, SteadyNanos() + kMinute);
    for (int turn = 0; turn < 3; ++turn) loop.Call([] {});
  }

  Crowding crowding;
  Loop loop;
  Fd other;
  std::unique_ptr<Link> link;
};

TEST_F(LinkTest, AStreamMayBeCutAtAnyByte) {
  std::mt19937_64 random(5);
  for (const Type wire_type : {Type::kBfloat16, Type::kFloat32, Type::kBfloat16}) {
    Bytes buffer = RandomElements(Type::kFloat32, 9000 + random() % 100, random);
    const Bytes expected =
        wire_type == Type::kFloat32
            ? buffer
            : PlainConvert<PlainBfloat16, float>(PlainConvert<float, PlainBfloat16>(buffer));
    const auto request = Start(buffer, wire_type);
    for (size_t left = kUnit + Padded(request->Asked().WireBytes()); left > 0;) {
      const size_t bytes = std::min(left, 1 + random() % (random() % 2 == 0 ? 3 : 200));
      Give(Take(bytes));
      left -= bytes;
    }
    request->Wait();
    EXPECT_TRUE(buffer == expected);
  }
}

TEST_F(LinkTest, AnAnswerToAnotherShardIsNeverTakenForTheSum) {
  Bytes buffer(kUnit);
  const auto request = Start(buffer, Type::kFloat32);
  std::string answer = Take(2 * kUnit);
  ++answer[0];
  Give(answer);
  EXPECT_FALSE(request->IsDone());
  EXPECT_TRUE(link->Look().broken);
  loop.Call([&] { link->Abort("Why."); });
  EXPECT_EQ(ErrorOf([&] { request->Wait(); }), "Why.");
}

}  // namespace
}  // namespace shunter::reduce
