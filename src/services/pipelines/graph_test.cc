#include "services/pipelines/graph.h"

#include <gmock/gmock.h>

#include <numeric>

#include "services/pipelines/run_queue.h"
#include "services/pipelines/testing.h"

namespace shunter::pipelines::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

// The component "body" passes its `x` to one leaf, "work".
pipeline::Pipeline PipelineOf(const std::vector<std::pair<std::string, pipeline::Task>>& tasks) {
  pipeline::Pipeline made{.root = Group(tasks)};
  made.components["leaf"] = Leaf();
  made.components["body"] =
      Group({{"work", {.component = "leaf", .parameters = {{"x", FromParent("x")}}}}});
  return made;
}

Json Numbers(int count) {
  std::vector<int> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

pipeline::Pipeline WithExitHandler() {
  const Source status{.kind = Source::Kind::kFinalStatus, .task = "a"};
  return PipelineOf({{"a", {.component = "leaf"}},
                     {"b", {.component = "leaf"}},
                     {"after-b", {.component = "leaf", .upstream = {"b"}}},
                     {"exit",
                      {.component = "leaf",
                       .parameters = {{"x", status}},
                       .upstream = {"a"},
                       .runs_after_failure = true}}});
}

TEST(GraphTest, CollectsInTheOrderOfItemsWhateverTheOrderOfEnds) {
  StoredGraph graph(PipelineOf({{"loop", {.component = "body", .iterator = Over({5, 6, 7}, 2)}}}));
  EXPECT_THAT(graph.BeginAll(),
              ElementsAre("loop.loop-iteration-0.work", "loop.loop-iteration-1.work"));
  graph.Succeed("loop.loop-iteration-1.work", "six");
  EXPECT_THAT(graph.BeginAll(), ElementsAre("loop.loop-iteration-2.work"));
  EXPECT_EQ(ValueIn(graph.Tasks().at("loop.loop-iteration-2.work").inputs(), "x"), 7);
  graph.Succeed("loop.loop-iteration-2.work", "seven");
  graph.Succeed("loop.loop-iteration-0.work", "five");
  EXPECT_EQ(ValueIn(graph.Tasks().at("run").outputs(), "Output"),
            Json::array({"five", "six", "seven"}));
}

TEST(GraphTest, FailsWhenTwoBranchesGiveAOneOfOutput) {
  pipeline::Pipeline both =
      PipelineOf({{"a", {.component = "leaf"}}, {"b", {.component = "leaf"}}});
  std::get<pipeline::Dag>(both.root.body).output_parameters["Output"].push_back(OutputOf("a"));
  StoredGraph graph(both);
  for (const std::string& name : graph.BeginAll()) graph.Succeed(name);
  EXPECT_EQ(graph.StateOf("run"), "FAILED");
  EXPECT_THAT(graph.Tasks().at("run").error().message(), HasSubstr("several have made it"));
}

TEST(GraphTest, BacksOffUpToTheCap) {
  const pipeline::RetryPolicy policy{
      .max_retries = 3, .backoff_seconds = 10, .backoff_factor = 3, .max_backoff_seconds = 60};
  StoredGraph graph(PipelineOf({{"a", {.component = "leaf", .retry = policy}}}));
  for (const Nanos delay : {10 * kSecond, 30 * kSecond, 60 * kSecond}) {
    EXPECT_THAT(graph.BeginAll(), ElementsAre("a"));
    graph.Fail("a");
    graph.Commit();
    graph.Reload();
    EXPECT_EQ(graph->NextRetryTime(), graph.Now() + delay);
    graph.Pass(delay - 1);
    EXPECT_THAT(graph.BeginAll(), IsEmpty());
    graph.Pass(1);
  }
  EXPECT_THAT(graph.BeginAll(), ElementsAre("a"));
  graph.Fail("a");
  EXPECT_EQ(graph.Tasks().at("run").error().message(),
            "The DAG failed because some tasks failed. The failed tasks are: [a]. a: It broke.");
}

TEST(GraphTest, FailingFastBeginsOnlyExitHandlers) {
  StoredGraph graph(WithExitHandler(), {.fails_fast = true});
  EXPECT_THAT(graph.BeginAll(), ElementsAre("a", "b"));
  graph.Fail("a");
  graph.Succeed("b");
  EXPECT_THAT(graph.BeginAll(), ElementsAre("exit"));
  const Json status = ValueIn(graph.Tasks().at("exit").inputs(), "x");
  EXPECT_EQ(status["state"], "FAILED");
  EXPECT_EQ(status["error"]["message"], "It broke.");
  graph.Succeed("exit");
  EXPECT_EQ(graph.StateOf("after-b"), "NOT_TRIGGERED");
  EXPECT_EQ(graph.StateOf("run"), "FAILED");
}

TEST(GraphTest, CancellingBeginsNothingAndWaitsForWhatWorks) {
  StoredGraph graph(WithExitHandler());
  graph.BeginAll();
  graph.Cancel();
  graph.Fail("a");
  EXPECT_THAT(graph.BeginAll(), IsEmpty());
  EXPECT_EQ(graph.StateOf("run"), "RUNNING");
  graph->MarkCancelled(graph.Tasks().at("b").id());
  EXPECT_EQ(graph.StateOf("exit"), "NOT_TRIGGERED");
  EXPECT_EQ(graph.StateOf("run"), "CANCELLED");
}

TEST(GraphTest, AJobThatIsCancelledByItselfFailsItsTaskForGood) {
  StoredGraph graph(PipelineOf({{"a", {.component = "leaf", .retry = {.max_retries = 2}}}}));
  graph.BeginAll();
  graph->MarkCancelled(graph.Tasks().at("a").id());
  EXPECT_EQ(graph.StateOf("run"), "FAILED");
}

TEST(GraphTest, RefusesALoopPastTheLimitBeforeAnyOfItRuns) {
  StoredGraph graph(PipelineOf({{"loop", {.component = "body", .iterator = Over(Numbers(6))}}}),
                    {.max_tasks = 5});
  EXPECT_THAT(graph.BeginAll(), IsEmpty());
  EXPECT_THAT(graph.Tasks().at("run").error().message(), HasSubstr("over 5 tasks"));
}

TEST(GraphTest, HoldsNestedLoopsToTheLimits) {
  pipeline::Pipeline nested =
      PipelineOf({{"outer", {.component = "middle", .iterator = Over(Numbers(4))}}});
  nested.components["middle"] =
      Group({{"inner", {.component = "body", .iterator = Over(Numbers(4), 1)}}});
  nested.components["leaf"].outputs.artifacts["model"] = {};
  struct Case {
    Graph::Options options;
    std::string_view error;
  };
  const std::vector<Case> cases = {{.options = {.max_tasks = 9}, .error = "over 9 tasks"},
                                   {.options = {.max_artifacts = 9}, .error = "over 9 artifacts"}};
  for (const auto& one : cases) {
    StoredGraph graph(nested, one.options);
    size_t count = 0;
    for (Strings begun; !(begun = graph.BeginAll()).empty(); count += begun.size()) {
      for (const std::string& name : begun) graph.Succeed(name);
      graph.Commit();
      graph.Reload();
    }
    EXPECT_EQ(count, 9);
    EXPECT_THAT(graph.Tasks().at("run").error().message(), HasSubstr(one.error));
  }
}

TEST(GraphTest, AStepOfALongLoopWritesFourRecords) {
  constexpr int kItems = 2000;
  StoredGraph graph(
      PipelineOf({{"loop", {.component = "body", .iterator = Over(Numbers(kItems), 1)}}}));
  for (int i = 0; i < kItems - 1; ++i) {
    const int64_t id = graph->NextReady()->record.id();
    graph->Begin(id, "job");
    graph.Commit();
    graph->Succeed(id, Giving(i));
    ASSERT_EQ(graph.Commit(), 4);
  }
}

TEST(RunQueueTest, GivesTurnsInOrderWithinEachLocation) {
  RunQueue queue(2);
  for (const char* name : {"here/a", "here/b", "here/a", "here/c", "here/d", "there/e"})
    queue.TakeTurn(name);
  EXPECT_TRUE(queue.IsFull("here/f"));
  EXPECT_TRUE(queue.TakeTurn("there/e"));
  EXPECT_FALSE(queue.TakeTurn("here/c"));
  EXPECT_EQ(queue.Remove("here/b"), "here/c");
  EXPECT_TRUE(queue.TakeTurn("here/c"));
  EXPECT_FALSE(queue.TakeTurn("here/d"));
}

}  // namespace
}  // namespace shunter::pipelines::testing
