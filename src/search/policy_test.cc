#include "search/policy.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/testing.h"
#include "search/pareto.h"

namespace shunter::search {
namespace {

using Kind = Parameter::Kind;
using State = Trial::State;
// No losses means infeasible.
using Function = std::function<Losses(const Point&)>;

constexpr std::array kAlgorithms = {Algorithm::kBayesian, Algorithm::kGrid, Algorithm::kRandom};

Parameter Double(double low = 0, double high = 1, Scale scale = Scale::kLinear) {
  return {.scale = scale, .low = low, .high = high};
}

Parameter Integer(double low, double high, Scale scale = Scale::kLinear) {
  return {.kind = Kind::kInteger, .scale = scale, .low = low, .high = high};
}

Parameter Listed(Kind kind, std::vector<double> values) {
  return {.kind = kind, .values = std::move(values)};
}

Parameter Under(size_t parent, std::vector<double> values, Parameter child) {
  child.parent = parent;
  child.parent_values = std::move(values);
  return child;
}

double At(const Point& point, size_t i) { return Must(point[i]); }

double Bowl(const Point& point, const std::vector<double>& bottom) {
  double sum = 0;
  for (size_t i = 0; i < bottom.size(); ++i) sum += std::pow(At(point, i) - bottom[i], 2);
  return sum;
}

std::vector<Trial> Search(const Problem& problem, const Function& function, size_t count,
                          uint64_t seed = 1, size_t batch = 1) {
  std::vector<Trial> trials;
  History history;
  while (trials.size() < count) {
    const std::vector<Point> points = Suggest(problem, trials, batch, seed, &history);
    if (problem.algorithm != Algorithm::kBayesian) {
      EXPECT_EQ(points, Suggest(problem, trials, batch, seed));
    }
    if (points.empty()) break;
    for (const Point& point : points) {
      const Losses losses = function(point);
      trials.push_back({.point = point,
                        .state = losses.empty() ? State::kInfeasible : State::kSucceeded,
                        .losses = losses});
    }
  }
  return trials;
}

double Best(const Problem& problem, const std::vector<Trial>& trials) {
  return trials[OptimalTrials(problem, trials).at(0)].losses[0];
}

PointSet PointsOf(const std::vector<Trial>& trials) {
  PointSet points;
  for (const Trial& trial : trials) points.insert(trial.point);
  return points;
}

Space RandomSpace(Random& random) {
  Space space;
  for (size_t count = 1 + random.Below(6); space.size() < count;) {
    const auto scale = static_cast<Scale>(random.Below(4));
    const double low = std::pow(10, (24 * random.Uniform()) - 12);
    const std::array choices = {
        Double(low, low * std::pow(10, std::pow(random.Uniform(), 8) * 12), scale),
        Integer(1, static_cast<double>(1 + random.Below(4)), scale), Integer(-1e15, 1e15),
        Listed(Kind::kDiscrete, {low, 2 * low, 1e6 * low}), Listed(Kind::kCategorical, {0, 1, 2})};
    Parameter parameter = choices.at(random.Below(choices.size()));
    if (const size_t parent = random.Below(space.size() + 1);
        parent < space.size() && space[parent].kind != Kind::kDouble)
      parameter = Under(parent, {space[parent].Draw(random)}, parameter);
    space.push_back(parameter);
  }
  return space;
}

bool IsLegal(const Space& space, const Point& point) {
  for (size_t i = 0; i < space.size(); ++i) {
    const Parameter& p = space[i];
    const bool active = !p.parent || std::ranges::count(p.parent_values, point[*p.parent]) > 0;
    if (active != point[i].has_value()) return false;
    if (!active) continue;
    const double value = At(point, i);
    const bool in_range = value >= p.low && value <= p.high &&
                          (p.kind == Kind::kDouble || value == std::round(value));
    if (p.IsListed() ? std::ranges::count(p.values, value) == 0 : !in_range) return false;
  }
  return true;
}

TEST(PolicyTest, WhateverTheSpaceAndLossesPointsAreLegalNewAndRepeatable) {
  for (uint64_t seed = 0; seed < 180; ++seed) {
    Random random(seed, 0);
    const Problem problem{
        .space = RandomSpace(random),
        .objective_count = seed >= 120 ? 1 : 1 + (seed / 3 % 3),
        .constraints = std::vector<Constraint>(seed % 5 == 0 ? 1 : 0),
        .algorithm = seed >= 120 ? Algorithm::kArchitecture : kAlgorithms.at(seed % 4 % 3)};
    const std::array awkward = {0.0, 1.0, 1e-300, -1.7e308, 1.7e308, 5e-324, 1e9};
    const auto search = [&] {
      Random luck(seed, 1);
      const Function function = [&](const Point&) {
        Losses losses(luck.Below(5) == 0 ? 0
                                         : problem.objective_count + problem.constraints.size());
        for (double& loss : losses)
          loss = seed % 2 == 0 ? luck.Normal() : awkward.at(luck.Below(2 + (seed % 6)));
        return losses;
      };
      return Search(problem, function, 18, seed, /*batch=*/3);
    };
    const std::vector<Trial> trials = search();
    EXPECT_EQ(std::ssize(trials), CountPoints(problem.space, 18)) << seed;
    EXPECT_EQ(PointsOf(trials).size(), trials.size()) << seed;
    EXPECT_EQ(PointsOf(search()), PointsOf(trials)) << seed;
    for (const Trial& trial : trials) EXPECT_TRUE(IsLegal(problem.space, trial.point)) << seed;
  }
}

TEST(PolicyTest, EveryAlgorithmBeginsWithTheDefaultsAndExhaustsAConditionalSpace) {
  Space space = {Listed(Kind::kCategorical, {0, 1, 2}), Under(0, {0, 1}, Integer(1, 3)),
                 Under(1, {3}, Listed(Kind::kDiscrete, {0.5, 8})), Integer(0, 1)};
  space[0].default_value = 1;
  space[1].default_value = 2;
  space[3].default_value = 1;
  for (const Algorithm algorithm : kAlgorithms) {
    const std::vector<Trial> trials = Search(
        {.space = space, .algorithm = algorithm},
        [](const Point& point) { return Losses{At(point, 0) - At(point, 3)}; }, 100);
    EXPECT_EQ(trials[0].point, (Point{1, 2, std::nullopt, 1}));
    EXPECT_EQ(trials.size(), ((2 * 4) + 1) * 2);
    EXPECT_EQ(PointsOf(trials).size(), trials.size());
  }
}

TEST(PolicyTest, OnlyHighNoiseRepeatsAPointAndNeverAnInfeasibleOne) {
  const Problem problem{.space = {Integer(1, 3)}, .noise = Noise::kHigh};
  Random luck(0, 0);
  const std::vector<Trial> trials = Search(
      problem, [&](const Point& p) { return At(p, 0) == 1 ? Losses() : Losses{luck.Normal()}; },
      20);
  EXPECT_EQ(trials.size(), 20);
  EXPECT_EQ(std::ranges::count(trials, State::kInfeasible, &Trial::state), 1);
}

TEST(PolicyTest, RandomSearchIsUniformOnEachScale) {
  const Problem problem{.space = {Double(1e-4, 1, Scale::kLog), Double(1e-4, 1, Scale::kReverseLog),
                                  Double(-3, 1), Integer(1, 4)},
                        .algorithm = Algorithm::kRandom};
  const std::vector<Point> points = Suggest(problem, {}, 4000, 7);
  const std::array lowest_quarter = {1e-3, 1.0001 - 1e-1, -2.0, 1.5};
  for (size_t i = 0; i < lowest_quarter.size(); ++i) {
    const auto is_low = [&](const Point& point) { return At(point, i) < lowest_quarter.at(i); };
    EXPECT_NEAR(std::ranges::count_if(points, is_low), 1000, 100) << i;
  }
  EXPECT_NE(Suggest(problem, {}, 1, 8)[0], points[0]);
}

TEST(PolicyTest, FindsABottomInsideOrInACorner) {
  const Problem problem{.space = Space(4, Double())};
  const Function inside = [](const Point& p) { return Losses{Bowl(p, {0.2, 0.8, 0.3, 0.65})}; };
  const Function outside = [](const Point& p) { return Losses{Bowl(p, {-0.5, 1.5, -0.5, 1.5})}; };
  // Random search gets to about 0.07 and 1.8.
  EXPECT_LT(Best(problem, Search(problem, inside, 30)), 0.002);
  EXPECT_LT(Best(problem, Search(problem, outside, 30)), 1.01);
}

TEST(PolicyTest, FewResultsOfManyParametersSendNoneToAnEnd) {
  const Problem problem{.space = Space(20, Double())};
  const Function three_matter = [](const Point& p) { return Losses{Bowl(p, {0.2, 0.8, 0.25})}; };
  int64_t at_ends = 0;
  for (uint64_t seed = 0; seed < 3; ++seed) {
    for (const Trial& trial : Search(problem, three_matter, 30, seed))
      at_ends += std::ranges::count(trial.point, 0.0) + std::ranges::count(trial.point, 1.0);
  }
  // A model that believed its first slopes would have about 200.
  EXPECT_LT(at_ends, 20);
}

TEST(PolicyTest, LooksBeyondAFlatBottom) {
  const Problem problem{.space = Space(3, Double())};
  const Function flat = [](const Point& p) {
    return Losses{std::max(Bowl(p, {0.3, 0.6, 0.4}), 0.05)};
  };
  int64_t ties = 0;
  for (uint64_t seed = 0; seed < 4; ++seed)
    ties += std::ranges::count(Search(problem, flat, 40, seed), Losses{0.05}, &Trial::losses);
  // Expected improvement alone would stay there for about 100 of the 160 trials.
  EXPECT_LT(ties, 80);
  EXPECT_GT(ties, 20);
}

TEST(PolicyTest, KeepsOutOfWhatIsInfeasibleOrUnsafe) {
  const auto beyond = [](const Point& point) { return At(point, 0) + At(point, 1) - 1; };
  const auto late_strays = [&](const Problem& problem, const std::vector<Trial>& trials) {
    return std::count_if(trials.begin() + 15, trials.end(),
                         [&](const Trial& trial) { return !IsSafe(problem, trial); });
  };
  const Problem cliff{.space = Space(2, Double())};
  const std::vector<Trial> fell = Search(
      cliff, [&](const Point& p) { return beyond(p) > 0 ? Losses() : Losses{Bowl(p, {0.8, 0.8})}; },
      45);
  EXPECT_LT(Best(cliff, fell), 0.2);
  EXPECT_LT(late_strays(cliff, fell), 15);

  const Problem fenced{.space = cliff.space, .constraints = {{.limit = 0, .safe_share = 0.9}}};
  const std::vector<Trial> leaned =
      Search(fenced, [&](const Point& p) { return Losses{Bowl(p, {0.8, 0.8}), beyond(p)}; }, 45);
  EXPECT_NEAR(Best(fenced, leaned), 0.185, 0.005);
  EXPECT_LT(late_strays(fenced, leaned), 8);
}

TEST(PolicyTest, SpreadsAlongAParetoFront) {
  const Problem problem{.space = Space(3, Double()), .objective_count = 2};
  const std::vector<Trial> trials = Search(
      problem,
      [](const Point& p) { return Losses{Bowl(p, {0.1, 0.3, 0.7}), Bowl(p, {0.9, 0.3, 0.7})}; },
      40);
  std::set<int> fifths;
  for (const size_t i : OptimalTrials(problem, trials)) {
    const double x = At(trials[i].point, 0);
    if (Bowl(trials[i].point, {x, 0.3, 0.7}) < 0.005) fifths.insert(static_cast<int>(5 * x));
  }
  EXPECT_THAT(fifths, ::testing::IsSupersetOf({1, 2, 3}));
  EXPECT_GE(OptimalTrials(problem, trials).size(), 20);
}

TEST(PolicyTest, SuggestionsThatRunTogetherLieApart) {
  const Problem problem{.space = Space(3, Double())};
  const Function rough = [](const Point& p) {
    return Losses{std::sin(9 * At(p, 0)) * std::cos(7 * At(p, 1)) + At(p, 2)};
  };
  std::vector<Trial> trials = Search(problem, rough, 12);
  const size_t first = trials.size();
  for (const Point& point : Suggest(problem, trials, 4, 1)) trials.push_back({.point = point});
  for (int i = 0; i < 4; ++i) trials.push_back({.point = Suggest(problem, trials, 1, 1)[0]});
  for (size_t i = first; i < trials.size(); ++i) {
    const Point& one = trials[i].point;
    for (size_t j = first; j < i; ++j)
      EXPECT_GT(Bowl(trials[j].point, {At(one, 0), At(one, 1), At(one, 2)}), 0.02 * 0.02);
  }
}

TEST(PolicyTest, StillImprovesAfterThousandsOfTrials) {
  Problem problem{.space = Space(6, Double()), .algorithm = Algorithm::kRandom};
  const Function bowl = [](const Point& p) { return Losses{Bowl(p, {.2, .8, .3, .6, .7, .4})}; };
  std::vector<Trial> trials = Search(problem, bowl, 3000, 1, /*batch=*/3000);
  const double before = Best(problem, trials);
  problem.algorithm = Algorithm::kBayesian;
  double after = before;
  for (const Point& point : Suggest(problem, trials, 3, 1)) after = std::min(after, bowl(point)[0]);
  EXPECT_LT(after, before / 5);
}

Space Choices(size_t count) { return Space(count, Listed(Kind::kCategorical, {0, 1, 2, 3})); }

Space Picks(size_t count, bool distinct, bool sorted) {
  Space space = Choices(count);
  for (size_t i = 0; i < count; ++i) {
    space[i].pick = {.previous = i == 0 ? std::nullopt : std::optional(i - 1),
                     .later = count - i - 1,
                     .distinct = distinct,
                     .sorted = sorted};
  }
  return space;
}

// How many decisions are not their index modulo 4.
double Misses(const Point& point) {
  double misses = 0;
  for (size_t i = 0; i < point.size(); ++i) misses += point[i] == i % 4 ? 0 : 1;
  return misses;
}

TEST(ArchitectureTest, PicksKeepTheirRulesAreDrawnFairlyAndRunOut) {
  for (const auto& [distinct, sorted, count] :
       {std::tuple(false, false, 64), {false, true, 20}, {true, false, 24}, {true, true, 4}}) {
    const Problem problem{.space = Picks(3, distinct, sorted),
                          .algorithm = Algorithm::kArchitecture};
    std::map<Point, int> draws;
    Random random(1, 0);
    for (int i = 0; i < 400 * count; ++i) ++draws[DrawPoint(problem.space, random)];
    PointSet legal;
    for (const auto& [point, times] : draws) {
      EXPECT_NEAR(times, 400, 90);
      EXPECT_TRUE(!sorted || std::ranges::is_sorted(point));
      EXPECT_TRUE(!distinct || std::set(point.begin(), point.end()).size() == 3);
      legal.insert(point);
    }
    EXPECT_EQ(CountPoints(problem.space, 100), count);
    const auto trials =
        Search(problem, [](const Point& p) { return Losses{Misses(p)}; }, 100, 1, 3);
    EXPECT_EQ(std::ssize(trials), count);
    EXPECT_EQ(PointsOf(trials), legal);
  }
}

TEST(ArchitectureTest, AStudyOfFortyChoicesIsSolvedInParallel) {
  const Problem problem{.space = Choices(40)};
  const auto trials = Search(problem, [](const Point& p) { return Losses{Misses(p)}; }, 320, 1, 16);
  // Changing one decision at a time would leave about eight.
  EXPECT_LE(Best(problem, trials), 1);
}

TEST(ArchitectureTest, FindsTheBestWithinALimitAndMostlyKeepsToIt) {
  // Each hit costs 1 to 4, and a third of random architectures cost too much.
  const auto losses = [](const Point& point) {
    double cost = 0;
    for (size_t i = 0; i < point.size(); ++i) cost += point[i] == i % 4 ? At(point, i) + 1 : 0;
    return Losses{Misses(point), cost};
  };
  const Problem problem{
      .space = Choices(16), .constraints = {{.limit = 12}}, .algorithm = Algorithm::kArchitecture};
  const std::vector<Trial> trials = Search(problem, losses, 160, 1, 4);
  EXPECT_LE(Best(problem, trials), 9);
  const auto safe = [&](const Trial& trial) { return IsSafe(problem, trial); };
  EXPECT_GT(std::ranges::count_if(trials, safe), 80);
}

TEST(ArchitectureTest, TunesRangesUnderChoices) {
  const Problem problem{.space = {Choices(1)[0], Under(0, {2}, Double()), Double()},
                        .algorithm = Algorithm::kArchitecture};
  const auto loss = [](const Point& point) {
    return Losses{std::abs(At(point, 2) - 0.3) + (point[1] ? std::abs(At(point, 1) - 0.8) : 0.6)};
  };
  EXPECT_LT(Best(problem, Search(problem, loss, 80)), 0.04);
}

}  // namespace
}  // namespace shunter::search
