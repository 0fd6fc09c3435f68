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
    loop.Call([&] { link = std::make_unique<Link>(loop, StreamOver(Fd(ends[0])), 0, crowding); });
  }
  ~LinkTest() override { loop.Stop(); }

  std::shared_ptr<Request> Start(Bytes& buffer) {
    auto request = std::make_shared<Request>(Signature{.count = buffer.size() / sizeof(float)});
    loop.Call([&] {
      link->Add({.request = request,
                 .header = {.signature = request->Asked(), .bytes = buffer.size()},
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
  for (int shard = 0; shard < 3; ++shard) {
    Bytes buffer = RandomElements(Type::kFloat32, 9000 + random() % 100, random);
    const Bytes expected = buffer;
    const auto request = Start(buffer);
    for (size_t left = kUnit + Padded(buffer.size()); left > 0;) {
      const size_t bytes = std::min(left, 1 + random() % (random() % 2 == 0 ? 3 : 200));
      Give(Take(bytes));
      left -= bytes;
    }
    request->Wait();
    EXPECT_TRUE(buffer == expected);
  }
}

TEST_F(LinkTest, ALaneThatEndsWithinAUnitLeavesItsInputWhole) {
  loop.Call([&] { link->Follow(Window::Planned(1e6, 0), true); });
  Bytes buffer(3 * kUnit, std::byte{'i'});
  Start(buffer);
  Give(Take(4 * kUnit).substr(0, kUnit) + std::string(kUnit + 3, 's'));
  other = Fd();
  HeldSums held;
  std::vector<Shard> left;
  loop.Call([&] { left = link->Stop(held); });
  ASSERT_EQ(left.size(), 1);
  EXPECT_EQ(left[0].Positions(), (Interval{.from = kUnit, .to = 3 * kUnit}));
  EXPECT_EQ(std::ranges::count(buffer, std::byte{'i'}), 2 * kUnit);
  EXPECT_EQ(held.Read(std::array{Interval{.to = kUnit}}), std::string(kUnit, 's'));
}

TEST_F(LinkTest, AnAnswerToAnotherShardIsNeverTakenForTheSum) {
  Bytes buffer(kUnit);
  const auto request = Start(buffer);
  std::string answer = Take(2 * kUnit);
  ++answer[0];
  Give(answer);
  EXPECT_FALSE(request->IsDone());
  EXPECT_TRUE(link->Look().garbled);
}

}  // namespace
}  // namespace shunter::reduce
