#include "reduce/client/plan.h"

#include "reduce/client/blame.h"
#include "reduce/client/window.h"
#include "reduce/testing.h"
#include "reduce/wire.h"

namespace shunter::reduce {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;

TEST(PlanTest, PiecesCoverTheTensorOnceAndSplitNoElement) {
  std::mt19937_64 random(3);
  for (uint64_t sequence = 0; sequence < 2000; ++sequence) {
    Plan plan{.least_shard = uint64_t{1} << random() % 17};
    for (size_t link = 0, links = 1 + random() % 40; link < links; ++link) {
      const auto weight = static_cast<uint32_t>(1 + random() % (uint64_t{1} << random() % 31));
      plan.routes.push_back({.link = link, .weight = weight});
    }
    const uint64_t bytes = random() >> (14 + random() % 50);
    uint64_t end = 0;
    std::optional<size_t> last_link;
    for (const Piece& piece : Divide(plan, sequence * kUnit, bytes)) {
      ASSERT_TRUE(piece.offset == end && end % kUnit == 0 && last_link < piece.link);
      end += piece.bytes;
      last_link = piece.link;
    }
    ASSERT_TRUE(last_link && end == bytes);
  }
}

TEST(PlanTest, LargeAndSmallTensorsBothFollowTheWeights) {
  const Plan plan{.routes = {{.link = 0, .weight = 300}, {.link = 1, .weight = 100}}};
  EXPECT_THAT(Divide(plan, 0, 4096), ElementsAre(Piece{.link = 0, .offset = 0, .bytes = 3072},
                                                 Piece{.link = 1, .offset = 3072, .bytes = 1024}));
  size_t to_second = 0;
  for (uint64_t sequence = 0; sequence < 1000; ++sequence)
    to_second += Divide(plan, sequence * kUnit, 4).front().link;
  EXPECT_NEAR(to_second, 250, 5);
}

TEST(PlanTest, LikeMachinesGetTheSplitOfBytePs) {
  for (uint32_t n = 2; n <= 16; ++n) {
    for (uint32_t m = 0; m <= n; ++m) {
      const Shares shares = BestShares(n, 7e9, std::vector(m, 7e9));
      const double d = n * n + m * n - 2 * m;
      EXPECT_NEAR(shares.rate / 7e9, d / (2 * n * (n - 1)), 1e-12);
      EXPECT_NEAR(shares.workers, n * (n - m) / d, 1e-12);
    }
    EXPECT_EQ(BestShares(n, 7e9, std::vector(n, 7e9)).workers, 0);
  }
}

TEST(PlanTest, AnotherReducerNeverLowersTheRateOrOverloadsALink) {
  std::mt19937_64 random(4);
  std::vector<double> reducers;
  double rate = BestShares(8, 100, reducers).rate;
  for (int i = 0; i < 40; ++i) {
    reducers.push_back(static_cast<double>(1 + random() % 60));
    const Shares shares = BestShares(8, 100, reducers);
    EXPECT_GE(shares.rate, std::exchange(rate, shares.rate));
    EXPECT_LE(8 * shares.reducers.back() * rate, reducers.back() * 1.000001);
  }
  EXPECT_THAT(rate, DoubleEq(100));
}

TEST(PlanTest, NoiseIsLevelledAndRealDifferencesAreKept) {
  EXPECT_THAT(Levelled({97, 50, 100, 91, 48, 10}), ElementsAre(97, 50, 97, 97, 50, 10));
}

// The share of the link that is used, and the window, after a while.
std::pair<double, uint64_t> Settled(double bytes_per_second, Nanos round_trip, bool lossy) {
  Window window(round_trip);
  window.SetHalved(lossy);
  Nanos now = 0;
  double rate = 0;
  for (int i = 0; i < 3000; ++i) {
    const uint64_t in_flight = window.Bytes() / window.Chunk() * window.Chunk();
    rate = std::min(bytes_per_second, static_cast<double>(in_flight) * kSecond /
                                          static_cast<double>(round_trip + kMillisecond));
    now += static_cast<Nanos>(static_cast<double>(window.Chunk()) * kSecond / rate);
    window.Received(window.Chunk(), now);
  }
  return {rate / bytes_per_second, window.Bytes()};
}

TEST(WindowTest, GrowsToFillAnyLinkAndNoFurther) {
  for (const double rate : {5e6, 1e8, 1e9}) {
    for (const Nanos round_trip : {20 * kMicrosecond, kMillisecond, 2 * kMillisecond}) {
      const auto [used, bytes] = Settled(rate, round_trip, false);
      EXPECT_EQ(used, 1) << rate << " " << round_trip;
      EXPECT_LT(bytes, rate * static_cast<double>(5 * round_trip + 20 * kMillisecond) / kSecond);
      EXPECT_EQ(Settled(rate, round_trip, true), std::pair(1.0, bytes / 2));
    }
  }
}

TEST(WindowTest, OnALongPathItMakesUpForALowPlanAndKeepsItsBound) {
  constexpr Nanos kRoundTrip = 40 * kMillisecond;
  for (const double capacity : {1e7, 1e9}) {
    Window window = Window::Planned(6e6, kRoundTrip);
    window.SetHalved(capacity < 1e8);
    double rate = 0;
    for (Nanos now = 0; now < 3 * kSecond; now += kRoundTrip) {
      rate = std::min(capacity, static_cast<double>(window.Bytes()) * kSecond / kRoundTrip);
      window.Received(static_cast<uint64_t>(rate * kRoundTrip / kSecond), now);
      ASSERT_LE(window.Bytes(INT32_MIN), window.MostBytes());
    }
    EXPECT_GE(rate, 1e7);
    EXPECT_LT(10 * window.Chunk(), window.Bytes());
  }
}

TEST(WindowTest, ALeaderIsHeldBackButNeverStopped) {
  const Window window = Window::Planned(1e8, 0);
  EXPECT_EQ(window.Bytes(1000), window.Bytes());
  EXPECT_EQ(window.Bytes(INT32_MAX), window.Chunk());
  EXPECT_EQ(window.Bytes(INT32_MIN), 2 * window.Bytes());
}

TEST(WindowTest, ASmallShardIsCutFinerButNotIntoCrumbs) {
  const Window window = Window::Planned(1e8, 0);
  EXPECT_EQ(window.Chunk(1U << 30U), window.Chunk());
  EXPECT_EQ(window.Chunk(1U << 20U), window.Chunk() / 8);
  EXPECT_EQ(window.Chunk(1), window.Chunk() / 16);
}

TEST(WindowTest, OnlyRepeatedLossesCountAsCrowdingAndNotForEver) {
  Crowding crowding;
  for (const Nanos time : {10, 12, 14, 16}) crowding.NoteLoss(time * kSecond);
  EXPECT_FALSE(crowding.IsCrowded(16 * kSecond));
  for (const Nanos time : {100, 200}) crowding.NoteLoss(16 * kSecond + time * kMillisecond);
  EXPECT_TRUE(crowding.IsCrowded(17 * kSecond));
  EXPECT_FALSE(crowding.IsCrowded(kMinute));
}

TEST(BlameTest, TheFewestComeFirst) {
  EXPECT_EQ(Disagreement({{0, "A"}, {1, "A"}, {2, "B"}, {3, "A"}}),
            "rank 2 has B; ranks 0, 1 and 3 have A");
  EXPECT_EQ(Disagreement({{0, "A"}, {1, "A"}}), "");
  EXPECT_EQ(RanksNamed({0, 1, 2, 3, 4, 5, 6, 7, 8, 9}), "ranks 0, 1, 2, 3, 4, 5, 6 and 3 more");
}

}  // namespace
}  // namespace shunter::reduce
