#include "base/controller.h"

#include <atomic>

#include "base/event.h"
#include "base/testing.h"

namespace shunter {
namespace {

using Delay = StatusOr<std::optional<Nanos>>;

class Scripted final : public Controller::Resource {
 public:
  explicit Scripted(std::function<Delay()> script) : script_(std::move(script)) {}
  Delay Reconcile() override { return script_(); }

 private:
  std::function<Delay()> script_;
};

bool Happens(Event& event) { return event.WaitUntil(NowNanos() + kMinute); }

TEST(ControllerTest, ASlowResourceHoldsUpNoOther) {
  Event quick_is_done;
  Event slow_saw_it;
  Controller controller({.scan = [] { return Strings{"a slow one", "b"}; },
                         .load =
                             [&](const std::string& name, const Controller::Waker&) {
                               return std::make_unique<Scripted>([&, name]() -> Delay {
                                 if (name == "b") quick_is_done.Notify();
                                 if (name != "b" && Happens(quick_is_done)) slow_saw_it.Notify();
                                 return std::nullopt;
                               });
                             }});
  controller.Start();
  EXPECT_TRUE(Happens(slow_saw_it));
}

TEST(ControllerTest, AResourceThatThrowsIsLoadedAgainAndThenSleepsUntilWoken) {
  std::atomic<int> loads = 0;
  std::atomic<int> passes = 0;
  Event passed;
  Controller::Waker waker;
  Controller controller({.load = [&](const std::string&, Controller::Waker wake) {
    ++loads;
    waker = std::move(wake);
    return std::make_unique<Scripted>([&]() -> Delay {
      if (++passes == 1) throw std::runtime_error("The first pass of a test throws.");
      passed.Notify();
      return kNever;
    });
  }});
  controller.Add("a");
  ASSERT_TRUE(Happens(passed));
  waker();
  ASSERT_TRUE(Happens(passed));
  EXPECT_EQ(loads, 2);
  EXPECT_EQ(passes, 3);
}

TEST(ControllerTest, ATimerRunsOnTheControllersClock) {
  std::atomic<Nanos> now = 0;
  std::atomic<Nanos> last_pass = -1;
  Event passed;
  Controller controller({.load =
                             [&](const std::string&, const Controller::Waker&) {
                               return std::make_unique<Scripted>([&]() -> Delay {
                                 last_pass = now.load();
                                 passed.Notify();
                                 return 7 * kDay;
                               });
                             },
                         .now = [&] { return now.load(); }});
  controller.Add("a");
  ASSERT_TRUE(Happens(passed));
  // The pass is over, and has set its timer, once it no longer counts as stalled.
  for (now = 1; controller.StalledFor() > 0;) std::this_thread::yield();
  now = 8 * kDay;
  controller.Wake("another, so that a thread looks at the clock");
  ASSERT_TRUE(Happens(passed));
  EXPECT_EQ(last_pass, 8 * kDay);
}

TEST(ControllerTest, AChangeGetsItsTurnAtAResourceThatIsAlwaysDue) {
  std::atomic<bool> working = false;
  Controller controller({.load = [&](const std::string&, const Controller::Waker&) {
    return std::make_unique<Scripted>([&]() -> Delay {
      working = true;
      std::this_thread::yield();
      working = false;
      return 0;
    });
  }});
  controller.Add("a");
  for (int i = 0; i < 100; ++i)
    Must(controller.Change("a", [&](auto&) { return working ? Aborted("Overlap.") : OkStatus(); }));
}

TEST(ControllerTest, AChangeThatFailsDoesNotBeginToFollowAResource) {
  Controller controller({.load = [](const std::string&, const Controller::Waker&) {
    return std::make_unique<Scripted>([]() -> Delay { return kNever; });
  }});
  EXPECT_FALSE(controller.Change("a", [](auto&) { return Aborted("No."); }).ok());
  EXPECT_EQ(controller.Count(), 0);
  Must(controller.Change("a", [](auto&) { return OkStatus(); }));
  EXPECT_EQ(controller.Count(), 1);
}

}  // namespace
}  // namespace shunter
