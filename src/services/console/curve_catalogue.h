#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "api/rpc/method_table.h"
#include "services/console/curve_cache.h"
#include "services/console/parts.h"

namespace shunter::console {

// The curves that a page could show. None is read until it is drawn.
struct Catalogue {
  struct Line {
    std::string run;
    // What is chosen as one: a trial, an experiment's run, or else the run itself.
    std::string group;
    // Passes the points to its argument.
    std::function<Status(const std::function<void(const events::Curve&)>&)> read;
  };

  std::map<std::string, std::vector<Line>> by_tag;
  // The lines' groups, first those that are drawn when not all can be.
  Strings groups;
  std::set<std::string> notices;
  bool loading = false;
};

// Each has only the event files that `viewer` may read.
StatusOr<Catalogue> CurvesOfJob(const Parts& parts, const rpc::Caller& viewer, CurveCache& cache,
                                const std::string& job);
StatusOr<Catalogue> CurvesOfRuns(const Parts& parts, const rpc::Caller& viewer, CurveCache& cache,
                                 const std::string& experiment, const Strings& run_ids);

}  // namespace shunter::console
