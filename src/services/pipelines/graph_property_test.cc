// Random pipelines, run in random orders with crashes, against a plain recursive evaluation.

#include <algorithm>
#include <random>
#include <set>

#include "base/crypto.h"
#include "services/pipelines/testing.h"

namespace shunter::pipelines::testing {
namespace {

constexpr int kWidth = 3;

int Below(std::mt19937& chance, int limit) { return static_cast<int>(chance() % limit); }

// What a leaf does depends only on its name and its input.
int FailuresOf(const std::string& name) { return std::max(0, Sha256(name)[0] - 'b'); }
Json ResultOf(const std::string& name, const Json& x) {
  return Sha256(name + DumpJson(x)).substr(0, 6);
}

pipeline::Component RandomGroup(std::mt19937& chance, int depth, pipeline::Pipeline& whole) {
  std::vector<std::pair<std::string, pipeline::Task>> tasks;
  for (int i = Below(chance, 4); i >= 0; --i) {
    pipeline::Task task{.component = "leaf", .runs_after_failure = Below(chance, 6) == 0};
    task.parameters["x"] = FromParent("x");
    for (const auto& [key, earlier] : tasks) {
      if (Below(chance, 3) != 0) continue;
      task.upstream.push_back(key);
      task.parameters["x"] = OutputOf(key);
    }
    if (depth > 0 && Below(chance, 2) == 0) {
      pipeline::Component inner = RandomGroup(chance, depth - 1, whole);
      task.component = Format("group-{}", whole.components.size());
      whole.components[task.component] = std::move(inner);
    } else {
      task.retry = {.max_retries = Below(chance, 4), .backoff_seconds = 1};
    }
    if (Below(chance, 3) == 0)
      task.iterator = Over(std::vector<int>(Below(chance, 4), i), Below(chance, 3));
    if (Below(chance, 4) == 0) {
      task.parameters["c"] = Constant(Below(chance, 3));
      task.condition = pipeline::Expression::Parse("int(inputs.parameter_values['c']) > 0").value();
    }
    tasks.emplace_back(Format("t{}", tasks.size()), std::move(task));
  }
  return Group(tasks);
}

pipeline::Pipeline RandomPipeline(std::mt19937& chance) {
  pipeline::Pipeline whole;
  whole.components["leaf"] = Leaf();
  whole.root = RandomGroup(chance, 2, whole);
  return whole;
}

struct Outcome {
  bool operator==(const Outcome&) const = default;

  TaskState state = TaskStates::SUCCEEDED;
  Json output;
  int tries = 0;
};

class Reference {
 public:
  explicit Reference(const pipeline::Pipeline* whole) : whole_(whole) {
    outcomes_["run"] = RunGroup(whole->root, "", Json());
  }

  const std::map<std::string, Outcome>& Outcomes() const { return outcomes_; }

 private:
  Outcome RunGroup(const pipeline::Component& group, const std::string& prefix, const Json& x) {
    Outcome outcome;
    for (const std::string& key : group.AsDag()->order) {
      const Outcome one = outcomes_[prefix + key] =
          RunTask(group.AsDag()->tasks.at(key), prefix, key, x);
      if (one.state == TaskStates::FAILED) outcome.state = one.state;
      outcome.output = outcome.state == TaskStates::FAILED ? Json() : one.output;
    }
    return outcome;
  }

  Outcome RunTask(const pipeline::Task& task, const std::string& prefix, const std::string& key,
                  Json x) {
    for (const std::string& upstream : task.upstream) {
      const Outcome& before = outcomes_.at(prefix + upstream);
      if (before.state != TaskStates::SUCCEEDED && !task.runs_after_failure)
        return {.state = TaskStates::NOT_TRIGGERED};
      x = before.output;
    }
    if (task.condition && task.parameters.at("c").constant == 0)
      return {.state = TaskStates::NOT_TRIGGERED};
    if (!task.iterator) return RunOnce(task, prefix + key, x.is_null() ? Json(0) : x);
    Outcome loop{.output = Json::array()};
    for (size_t i = 0; i < task.iterator->items.size(); ++i) {
      const std::string name = Format("{0}{1}.{1}-iteration-{2}", prefix, key, i);
      const Outcome one = outcomes_[name] = RunOnce(task, name, task.iterator->items[i]);
      if (one.state == TaskStates::FAILED) loop.state = one.state;
      if (!one.output.is_null()) loop.output.push_back(one.output);
    }
    return loop.state == TaskStates::FAILED ? Outcome{.state = loop.state} : loop;
  }

  Outcome RunOnce(const pipeline::Task& task, const std::string& name, const Json& x) {
    const pipeline::Component& component = whole_->ComponentOf(task);
    if (component.AsDag() != nullptr) return RunGroup(component, name + ".", x);
    const int allowed = static_cast<int>(task.retry.max_retries) + 1;
    if (FailuresOf(name) >= allowed) return {.state = TaskStates::FAILED, .tries = allowed};
    return {.output = ResultOf(name, x), .tries = FailuresOf(name) + 1};
  }

  const pipeline::Pipeline* whole_;
  std::map<std::string, Outcome> outcomes_;
};

// Plays the controller: it commits with each try that begins, and otherwise when it likes.
class RandomRun {
 public:
  RandomRun(const pipeline::Pipeline& whole, std::mt19937* chance, bool fails_fast)
      : graph_(whole, {.fails_fast = fails_fast, .max_parallel = kWidth}), chance_(chance) {}

  // False once it has ended.
  bool Step() {
    const int action = Below(*chance_, 12);
    if (action == 0) graph_.Reload();
    if (action == 1) graph_.Commit();
    if (action == 2) graph_.Pass(2 * kSecond);
    if (action >= 3) action < 8 ? BeginOne() : EndOne();
    EXPECT_LE(graph_->Working().size(), kWidth);
    return !graph_->Root().HasEnded();
  }

  std::map<std::string, Outcome> Outcomes() {
    std::map<std::string, Outcome> outcomes;
    for (const auto& [name, task] : graph_.Tasks()) {
      outcomes[name] = {.state = task.state(),
                        .output = ValueIn(task.outputs(), "Output"),
                        .tries = tries_[name]};
    }
    return outcomes;
  }

  void Cancel() {
    graph_.Cancel();
    is_cancelled_ = true;
  }

 private:
  void BeginOne() {
    const Node* leaf = graph_->NextReady();
    if (leaf == nullptr) return;
    EXPECT_FALSE(is_cancelled_);
    EXPECT_EQ(tries_[leaf->record.unique_name()]++, leaf->record.failed_children_size());
    for (const Node* node = leaf; node->parent != nullptr; node = node->parent) {
      const std::optional<pipeline::Iterator>& iterator = node->task->iterator;
      if (!node->IsIteration() || !iterator || iterator->parallelism == 0) continue;
      EXPECT_LE(std::ranges::count_if(node->parent->children, std::not_fn(&Node::HasEnded)),
                iterator->parallelism);
    }
    graph_->Begin(leaf->record.id(), "job");
    graph_.Commit();
  }

  void EndOne() {
    const std::set<int64_t>& working = graph_->Working();
    if (working.empty()) return;
    const int64_t id =
        *std::next(working.begin(), Below(*chance_, static_cast<int>(working.size())));
    const PipelineTask& task = graph_->At(id).record;
    if (task.failed_children_size() < FailuresOf(task.unique_name())) {
      graph_->Fail(id, Internal("It broke."));
    } else {
      graph_->Succeed(id, Giving(ResultOf(task.unique_name(), ValueIn(task.inputs(), "x"))));
    }
  }

  StoredGraph graph_;
  std::mt19937* chance_;
  std::map<std::string, int> tries_;
  bool is_cancelled_ = false;
};

constexpr int kSeeds = 150;
constexpr int kMaxSteps = 100'000;

TEST(GraphPropertyTest, EndsAsTheReferenceDoesWhateverTheOrderAndTheCrashes) {
  std::set<TaskState> ends;
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 chance(seed);
    const pipeline::Pipeline whole = RandomPipeline(chance);
    RandomRun run(whole, &chance, /*fails_fast=*/false);
    for (int step = 0; run.Step(); ++step) ASSERT_LT(step, kMaxSteps);
    const std::map<std::string, Outcome> outcomes = run.Outcomes();
    ASSERT_TRUE(outcomes == Reference(&whole).Outcomes());
    ends.insert(outcomes.at("run").state);
  }
  EXPECT_EQ(ends, std::set({TaskStates::SUCCEEDED, TaskStates::FAILED}));
}

TEST(GraphPropertyTest, LeavesNoTaskUnendedWhenItFailsFastOrIsCancelled) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 chance(seed);
    const pipeline::Pipeline whole = RandomPipeline(chance);
    RandomRun run(whole, &chance, /*fails_fast=*/seed % 2 == 0);
    const int cancel_step = Below(chance, 100);
    for (int step = 0; run.Step(); ++step) {
      ASSERT_LT(step, kMaxSteps);
      if (step == cancel_step) run.Cancel();
    }
    const std::map<std::string, Outcome> outcomes = run.Outcomes();
    for (const auto& [name, outcome] : outcomes) EXPECT_TRUE(HasEnded(outcome.state)) << name;
    // It may claim success only if it left nothing out.
    if (outcomes.at("run").state == TaskStates::SUCCEEDED) {
      EXPECT_TRUE(outcomes == Reference(&whole).Outcomes());
    }
  }
}

}  // namespace
}  // namespace shunter::pipelines::testing
