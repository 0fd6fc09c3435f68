#include "proxy/seats.h"

#include <sys/socket.h>

#include <array>

#include "base/process.h"
#include "base/testing.h"

namespace shunter::proxy {
namespace {

struct Client {
  explicit Client(Seats& seats) {
    std::array<int, 2> ends{};
    socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data());
    near = Fd(ends[0]);
    far = Fd(ends[1]);
    seat = seats.Take(near.Get());
    SleepFor(kMicrosecond);
  }
  bool WasClosed() const { return WaitUntilReadable(far.Get(), 0); }

  Fd near;
  Fd far;
  Seats::Seat seat;
};

TEST(Seats, ANewcomerTakesThatOfTheLongestWaitingAndNotOneAtWork) {
  Seats seats(3, kHour);
  const Client working(seats);
  Seats::NoteTrustedRequest();
  const Client stranger(seats);
  Seats::NoteAnswerSent();
  const Client idle(seats);
  Seats::NoteTrustedRequest();
  Seats::NoteAnswerSent();

  const Client first(seats);
  EXPECT_TRUE(first.seat && stranger.WasClosed() && !idle.WasClosed());
  const Client second(seats);
  EXPECT_TRUE(second.seat && idle.WasClosed() && !first.WasClosed());
  EXPECT_FALSE(working.WasClosed());
}

TEST(Seats, ARequestKeepsItsSeatUntilPatienceRunsOut) {
  for (const Nanos patience : {kHour, Nanos{0}}) {
    Seats seats(1, patience);
    const Client working(seats);
    Seats::NoteTrustedRequest();
    const Client newcomer(seats);
    EXPECT_EQ(newcomer.seat != nullptr, patience == 0);
    EXPECT_EQ(working.WasClosed(), patience == 0);
  }
}

TEST(Seats, OneThatIsDroppedIsFree) {
  Seats seats(1, kHour);
  Client first(seats);
  Seats::NoteTrustedRequest();
  first.seat = nullptr;
  EXPECT_NE(Client(seats).seat, nullptr);
  EXPECT_FALSE(first.WasClosed());
}

}  // namespace
}  // namespace shunter::proxy
