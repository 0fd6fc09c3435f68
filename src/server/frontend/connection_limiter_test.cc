#include "server/frontend/connection_limiter.h"

#include <sys/socket.h>

#include <array>

#include "base/process.h"
#include "base/testing.h"

namespace shunter::server {
namespace {

struct Client {
  explicit Client(ConnectionLimiter& limiter) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    near = Fd(ends[0]);
    far = Fd(ends[1]);
    slot = limiter.Take(near.Get());
    SleepFor(kMicrosecond);
  }
  bool WasClosed() const { return WaitUntilReadable(far.Get(), 0); }

  Fd near;
  Fd far;
  ConnectionLimiter::Slot slot;
};

TEST(ConnectionLimiter, ANewcomerTakesThatOfTheLongestWaitingAndNotOneAtWork) {
  ConnectionLimiter limiter(3, kHour);
  const Client working(limiter);
  ConnectionLimiter::NoteTrustedRequest();
  const Client stranger(limiter);
  ConnectionLimiter::NoteAnswerSent();
  const Client idle(limiter);
  ConnectionLimiter::NoteTrustedRequest();
  ConnectionLimiter::NoteAnswerSent();

  const Client first(limiter);
  EXPECT_TRUE(first.slot && stranger.WasClosed() && !idle.WasClosed());
  const Client second(limiter);
  EXPECT_TRUE(second.slot && idle.WasClosed() && !first.WasClosed());
  EXPECT_FALSE(working.WasClosed());
}

TEST(ConnectionLimiter, ARequestKeepsItsSlotUntilPatienceRunsOut) {
  for (const Nanos patience : {kHour, Nanos{0}}) {
    ConnectionLimiter limiter(1, patience);
    const Client working(limiter);
    ConnectionLimiter::NoteTrustedRequest();
    const Client newcomer(limiter);
    EXPECT_EQ(newcomer.slot != nullptr, patience == 0);
    EXPECT_EQ(working.WasClosed(), patience == 0);
  }
}

TEST(ConnectionLimiter, OneThatIsDroppedIsFree) {
  ConnectionLimiter limiter(1, kHour);
  Client first(limiter);
  ConnectionLimiter::NoteTrustedRequest();
  first.slot = nullptr;
  EXPECT_NE(Client(limiter).slot, nullptr);
  EXPECT_FALSE(first.WasClosed());
}

}  // namespace
}  // namespace shunter::server
