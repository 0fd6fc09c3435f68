#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "services/scheduler/admission.h"

namespace shunter::scheduler {

// The waiting jobs, in a line for each member. They are kept in order as they come and go, so that
// a pass can stop after the first few.
class Lines {
 public:
  struct ByAge {
    bool operator()(const Waiting* a, const Waiting* b) const {
      return std::pair(a->since, a->sequence) < std::pair(b->since, b->sequence);
    }
  };
  struct ByPriority {
    bool operator()(const Waiting* a, const Waiting* b) const {
      const int first = a->request->priority;
      const int second = b->request->priority;
      return first == second ? ByAge()(a, b) : first > second;
    }
  };
  using Order = std::set<const Waiting*, ByPriority>;
  struct Line {
    Order standard;
    Order spot;

    // Of the standard jobs; null if there is none.
    const Waiting* Oldest() const;
  };

  Lines() = default;
  Lines(const Lines&) = delete;
  Lines& operator=(const Lines&) = delete;
  ~Lines() = default;

  // False if a job of that id waits already.
  bool Add(Waiting job);
  void Remove(const std::string& id);
  // Null if it does not wait.
  const Waiting* Find(const std::string& id) const;

  const std::map<std::string, Line>& ByMember() const { return lines_; }
  size_t Size() const { return jobs_.size(); }
  bool AllWantGpus() const { return without_gpus_ == 0; }

 private:
  std::unordered_map<std::string, Waiting> jobs_;
  std::map<std::string, Line> lines_;
  size_t without_gpus_ = 0;
};

}  // namespace shunter::scheduler
