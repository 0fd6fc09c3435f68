#include "executor/kubernetes/pod_states.h"

#include "base/testing.h"

namespace shunter::executor {
namespace {

const node::AttemptSpec& OnePod() {
  static const node::AttemptSpec kSpec{.gang = {.replicas = {{.name = "r", .image = "a.org/b:1"}}}};
  return kSpec;
}

Json PodWith(const Json& status) {
  return DigestPod({{"metadata", {{"name", "j1-1-pool-0"}}}, {"status", status}});
}

TEST(PodJudge, APullIsGivenUpByItsFailuresAndNotByTheTimeThatItTakes) {
  const Json waiting = {{"reason", "ImagePullBackOff"}, {"message", "503 Service Unavailable"}};
  AttemptObjects objects{
      .pods = {PodWith(
          {{"containerStatuses", {{{"name", "replica"}, {"state", {{"waiting", waiting}}}}}}})}};
  const auto fail = [&](const char* pod, int count) {
    objects.failed_pulls.push_back(DigestEvent({{"involvedObject", {{"name", pod}}},
                                                {"reason", "Failed"},
                                                {"message", "Failed to pull image: 503"},
                                                {"count", count}}));
  };
  PodJudge judge(10 * kMinute);
  const auto has_ended = [&](Nanos now) {
    return judge.Look(OnePod(), objects, {}, now).ended.contains("r");
  };
  EXPECT_FALSE(has_ended(0));
  EXPECT_FALSE(has_ended(kMinute));
  // With no events to go by, only the deadline is left.
  EXPECT_TRUE(has_ended(kHour));
  fail("j1-1-pool-0", 1);
  fail("j1-1-pool-1", 2);
  EXPECT_FALSE(has_ended(kHour));
  fail("j1-1-pool-0", 2);
  EXPECT_TRUE(has_ended(kHour));
}

TEST(PodJudge, APodThatOnlyTaintsKeepOutDoesNotWaitForEver) {
  const auto end_after = [](Nanos wait, const std::string& why) {
    const AttemptObjects objects{
        .pods = {PodWith({{"conditions",
                           {{{"type", "PodScheduled"}, {"status", "False"}, {"message", why}}}}})}};
    PodJudge judge(10 * kMinute);
    judge.Look(OnePod(), objects, {}, 0);
    return judge.Look(OnePod(), objects, {}, wait).whole.value_or(supervisor::Exit()).detail;
  };
  const std::string tainted = "1 node(s) had untolerated taint {nvidia.com/gpu: present}";
  EXPECT_THAT(end_after(kHour, tainted), HasSubstr("Add `tolerations`"));
  EXPECT_EQ(end_after(kMinute, tainted), "");
  EXPECT_EQ(end_after(kHour, "1 Insufficient cpu, " + tainted), "");
}

}  // namespace
}  // namespace shunter::executor
