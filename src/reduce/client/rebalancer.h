#pragma once

#include <functional>
#include <set>
#include <thread>

#include "reduce/client/link_watch.h"
#include "reduce/client/survey.h"
#include "reduce/client/survey_schedule.h"

namespace shunter::reduce {

// A thread on each leader that changes the group's plan when a reducer fails, returns or slows. The
// leaders meet in a round ten times a second, and all act on what any of them has seen.
class Rebalancer {
 public:
  using OnChange = std::function<void(const Network&)>;

  Rebalancer(Mesh& mesh, Router& router, Agreement& agreement, Surveyor& surveyor, Network network,
             OnChange on_change);
  Rebalancer(const Rebalancer&) = delete;
  Rebalancer& operator=(const Rebalancer&) = delete;
  ~Rebalancer() { Stop(); }

  // Waits until every machine has the sums that this one has, since one may yet need them from
  // here.
  void Finish(Nanos patience);
  // Leave the mesh first.
  void Stop();

 private:
  void Run();
  // False after the last.
  bool Round(Nanos elapsed);
  std::set<size_t> SubjectsToMeasure(std::span<const Router::Reading> links);
  void Replan(const std::set<size_t>& lost, const std::set<size_t>& to_measure);
  void RaiseToWhatFlowed(const std::set<size_t>& measured, Network& network);
  void SettleSumsUnderWay();

  Mesh& mesh_;
  Router& router_;
  Agreement& agreement_;
  Surveyor& surveyor_;
  LinkWatch watch_;
  SurveySchedule schedule_;
  Network network_;
  OnChange on_change_;
  // As of the last round.
  uint64_t started_everywhere_ = 0;
  Mutex mutex_;
  CondVar changed_;
  bool leaving_ ABSL_GUARDED_BY(mutex_) = false;
  bool ended_ ABSL_GUARDED_BY(mutex_) = false;
  std::thread thread_;
};

}  // namespace shunter::reduce
