#include "services/scheduler/policy.h"

#include <algorithm>
#include <limits>
#include <set>
#include <tuple>

#include "services/scheduler/amount_timeline.h"
#include "services/scheduler/gpu_timeline.h"

namespace shunter::scheduler {
namespace {

using RunningJob = GpuTimeline::RunningJob;

// The replicas or the memory.
struct Stock {
  // Of standard jobs alone.
  AmountTimeline timeline;
  // What no job has or has been given in this pass, and what spot jobs are giving back.
  int64_t idle = 0;
  int64_t returning = 0;
};

template <typename AmountOf>
Stock StockOf(const State& state, Nanos now, int64_t total, const AmountOf& amount_of) {
  std::vector<std::pair<Nanos, int64_t>> held;
  int64_t idle = total;
  int64_t returning = 0;
  for (const auto& [id, job] : state.running) {
    const int64_t amount = amount_of(job.request->demand);
    idle -= amount;
    if (job.is_leaving) returning += amount;
    if (!job.request->is_spot && amount > 0) held.emplace_back(std::max(job.end, now + 1), amount);
  }
  return {.timeline = {total, now, std::move(held)}, .idle = idle, .returning = returning};
}

// One member's part in a pass. Jobs count in the standing once they are taken, started or not.
struct Turn {
  const Lines::Line* line = nullptr;
  Standing standing;
  Lines::Order::const_iterator next;
  Lines::Order::const_iterator end;
  // Those that were taken before their places in the line.
  std::vector<const Waiting*> early;
  bool is_capped = false;

  bool WasTakenEarly(const Waiting* job) const { return std::ranges::count(early, job) > 0; }
};

class Pass {
 public:
  // With `places` it goes through all jobs, and otherwise stops once no more can start.
  Pass(const State* state, const Conditions& conditions, std::vector<Place>* places)
      : state_(state),
        conditions_(conditions),
        places_(places),
        scale_(state->capacity),
        gpus_(&state->capacity, state->running, conditions.now),
        replicas_(StockOf(*state, conditions.now, state->capacity.replicas,
                          [&](const Demand& demand) { return scale_.ReplicasOf(demand); })),
        memory_(StockOf(*state, conditions.now, state->capacity.memory_mib,
                        [&](const Demand& demand) { return scale_.MemoryOf(demand); })),
        spare_memory_(conditions.spare_memory_mib),
        is_empty_(state->running.empty()),
        counts_gpus_(!state->capacity.IsOwnMachine() || !state->capacity.hosts[0].gpus.empty()) {
    for (const RunningJob& job : state->running) {
      if (job.second.request->is_spot) spot_jobs_.push_back(&job);
      if (job.second.is_leaving) leaving_.insert(&job);
    }
    std::ranges::stable_sort(spot_jobs_, std::greater(),
                             [](const RunningJob* job) { return job->second.since; });
  }

  Decision Run() && {
    std::map<std::string, Standing> standings = StandingsOf(*state_, conditions_.now);
    std::vector<Turn> turns;
    for (const auto& [member, line] : state_->waiting.ByMember())
      turns.push_back({.line = &line, .standing = standings[member]});
    TakeOverdue(turns);
    for (size_t left = state_->capacity.hosts.size(); left > 0 && TakeLargest(turns);) --left;
    TakeInFairOrder(turns, &Lines::Line::standard);
    for (Turn& turn : turns) turn.standing.share += turn.standing.spot_share;
    TakeInFairOrder(turns, &Lines::Line::spot);
    return std::move(decision_);
  }

 private:
  // One job of each member at most, so that an old flood does not shut others out.
  void TakeOverdue(std::vector<Turn>& turns) {
    std::vector<std::tuple<Nanos, int64_t, Turn*>> overdue;
    for (Turn& turn : turns) {
      const Waiting* oldest = turn.line->Oldest();
      if (oldest == nullptr) continue;
      const auto account = state_->accounts.find(oldest->request->member);
      const Nanos since =
          std::max(oldest->since, account == state_->accounts.end() ? 0 : account->second.served);
      if (conditions_.now - since < kPatience) continue;
      turn.early.push_back(oldest);
      overdue.emplace_back(since, oldest->sequence, &turn);
    }
    std::ranges::sort(overdue);
    for (const auto& [since, sequence, turn] : overdue) Take(*turn->early.front(), *turn, true);
  }

  // Says whether there was one. It never goes before a job of its member's with a higher priority.
  bool TakeLargest(std::vector<Turn>& turns) {
    double least_load = std::numeric_limits<double>::max();
    for (const Turn& turn : turns) {
      if (!turn.line->standard.empty()) least_load = std::min(least_load, turn.standing.Load());
    }
    std::vector<Turn*> near;
    for (Turn& turn : turns) {
      if (turn.standing.Load() <= least_load + kLoadTolerance) near.push_back(&turn);
    }
    std::ranges::stable_sort(near, {}, [](const Turn* turn) { return turn->standing.Load(); });
    const Waiting* largest = nullptr;
    Turn* its_turn = nullptr;
    for (Turn* turn : near) {
      const int gpus = largest == nullptr ? 1 : scale_.GpusOf(largest->request->demand);
      if (const Waiting* job = LargestThatFits(*turn, gpus)) {
        largest = job;
        its_turn = turn;
      }
    }
    if (largest == nullptr) return false;
    its_turn->early.push_back(largest);
    Take(*largest, *its_turn);
    return true;
  }

  const Waiting* LargestThatFits(const Turn& turn, int larger_than) const {
    const Waiting* largest = nullptr;
    for (const Waiting* job : turn.line->standard) {
      const Request& request = *job->request;
      if (larger_than >= gpus_.OpenCount() || conditions_.now - job->since < kWaitOfLargeJob ||
          request.priority < (*turn.line->standard.begin())->request->priority)
        break;
      const int gpus = scale_.GpusOf(request.demand);
      if (gpus <= larger_than || gpus > gpus_.OpenCount() || turn.WasTakenEarly(job) ||
          IsOverCap(request.demand, turn) || LacksSpareMemory(request.demand) || !FindRoom(request))
        continue;
      largest = job;
      larger_than = gpus;
    }
    return largest;
  }

  void TakeInFairOrder(std::vector<Turn>& turns, Lines::Order Lines::Line::* order) {
    const auto goes_later = [](const Turn* a, const Turn* b) {
      const double first = a->standing.Load();
      const double second = b->standing.Load();
      return first == second ? Lines::ByAge()(*b->next, *a->next) : first > second;
    };
    std::vector<Turn*> heap;
    for (Turn& turn : turns) {
      turn.next = (turn.line->*order).begin();
      turn.end = (turn.line->*order).end();
      if (turn.next != turn.end) heap.push_back(&turn);
    }
    std::ranges::make_heap(heap, goes_later);
    while (!heap.empty() && (places_ != nullptr || MoreCouldStart())) {
      std::ranges::pop_heap(heap, goes_later);
      Turn& turn = *heap.back();
      if (!turn.WasTakenEarly(*turn.next)) Take(**turn.next, turn);
      if (++turn.next == turn.end) {
        heap.pop_back();
      } else {
        std::ranges::push_heap(heap, goes_later);
      }
    }
  }

  bool MoreCouldStart() const {
    return replicas_.timeline.FreeNow() > 0 &&
           (gpus_.OpenCount() > 0 || !counts_gpus_ || !state_->waiting.AllWantGpus());
  }

  void Take(const Waiting& job, Turn& turn, bool is_overdue = false) {
    const Demand& demand = job.request->demand;
    Place place{.job = &job, .reason = Reason::kNoHost};
    if (gpus_.CouldEverHold(demand)) {
      if (job.request->is_spot) {
        place.reason = TakeSpot(job);
      } else if (IsOverCap(demand, turn)) {
        place.reason = Reason::kCap;
        turn.is_capped = true;
      } else {
        place = TakeStandard(job, is_overdue);
        turn.standing.gpus += scale_.GpusOf(demand);
      }
      turn.standing.share += scale_.ShareOf(demand);
    }
    if (places_ != nullptr) places_->push_back(place);
  }

  // Once one job is, so are the member's later ones, or small jobs could pass it for ever. A job
  // that is larger than a cap which was lowered after it came runs alone.
  bool IsOverCap(const Demand& demand, const Turn& turn) const {
    if (conditions_.max_gpus_of_member == 0 || demand.gpus == 0) return false;
    const int64_t held = turn.standing.gpus;
    return turn.is_capped ||
           (held > 0 && held + scale_.GpusOf(demand) > conditions_.max_gpus_of_member);
  }

  // When nothing runs, waiting would free nothing. A job that names most of the machine's memory
  // would never find all of it spare, so half will do.
  bool LacksSpareMemory(const Demand& demand) const {
    return !is_empty_ &&
           spare_memory_ < std::min(demand.memory_mib, state_->capacity.memory_mib / 2);
  }

  std::optional<GpuTimeline::Choice> FindRoom(const Request& request) const {
    const Nanos end = EndOf(conditions_.now, request.length);
    if (!replicas_.timeline.IsFreeUntil(scale_.ReplicasOf(request.demand), end) ||
        !memory_.timeline.IsFreeUntil(scale_.MemoryOf(request.demand), end))
      return std::nullopt;
    return gpus_.FindUntil(request.demand, end);
  }

  Place TakeStandard(const Waiting& job, bool is_overdue) {
    const Demand& demand = job.request->demand;
    const Nanos now = conditions_.now;
    const Nanos end = EndOf(now, job.request->length);
    const std::optional<GpuTimeline::Choice> choice = FindRoom(*job.request);
    if (!choice) {
      const Reason reason = WhyNotNow(demand);
      return {.job = &job, .reason = reason, .start = Reserve(*job.request, now + 1)};
    }
    if (LacksSpareMemory(demand)) {
      // Nothing tells how much a spot job would free, so they go one at a time.
      if (leaving_.empty() && !spot_jobs_.empty()) Evict(spot_jobs_.front());
      wants_memory_ = true;
      if (is_overdue) spare_memory_ = -1;
      return {.job = &job, .reason = Reason::kLowMemory, .start = Reserve(*job.request, kNever)};
    }
    Occupy(demand, *choice, end);
    replicas_.timeline.Take(scale_.ReplicasOf(demand), now, end);
    memory_.timeline.Take(scale_.MemoryOf(demand), now, end);
    if (!ClearOfSpotJobs(demand, *choice)) return {.job = &job, .reason = Reason::kSpotJobsLeaving};
    decision_.starts.push_back({.id = job.id, .gpus = gpus_.IdsOf(*choice)});
    return {.job = &job, .reason = Reason::kStarting, .start = now};
  }

  Reason TakeSpot(const Waiting& job) {
    const Demand& demand = job.request->demand;
    const std::optional<GpuTimeline::Choice> choice = gpus_.FindIdle(demand);
    if (!choice) return Reason::kGpus;
    if (replicas_.idle < scale_.ReplicasOf(demand)) return Reason::kReplicas;
    if (scale_.MemoryOf(demand) > std::max<int64_t>(memory_.idle, 0)) return Reason::kMemory;
    if (wants_memory_ || LacksSpareMemory(demand)) return Reason::kLowMemory;
    Occupy(demand, *choice, kNever);
    decision_.starts.push_back({.id = job.id, .gpus = gpus_.IdsOf(*choice)});
    return Reason::kStarting;
  }

  void Occupy(const Demand& demand, const GpuTimeline::Choice& choice, Nanos end) {
    gpus_.Take(choice, end);
    replicas_.idle -= scale_.ReplicasOf(demand);
    memory_.idle -= scale_.MemoryOf(demand);
    spare_memory_ -= std::clamp<int64_t>(spare_memory_, 0, scale_.MemoryOf(demand));
    is_empty_ = false;
  }

  // Evicts the spot jobs that have a part of the room just occupied, and says if there are none.
  bool ClearOfSpotJobs(const Demand& demand, const GpuTimeline::Choice& choice) {
    const std::vector<const RunningJob*> on_gpus = gpus_.SpotJobsOn(choice);
    for (const RunningJob* job : on_gpus) Evict(job);
    for (const RunningJob* job : spot_jobs_) {
      const bool has_memory = scale_.MemoryOf(job->second.request->demand) > 0;
      if (replicas_.idle + replicas_.returning < 0 ||
          (has_memory && memory_.idle + memory_.returning < 0))
        Evict(job);
    }
    return on_gpus.empty() && replicas_.idle >= 0 &&
           (memory_.idle >= 0 || scale_.MemoryOf(demand) == 0);
  }

  void Evict(const RunningJob* job) {
    if (!leaving_.insert(job).second) return;
    replicas_.returning += scale_.ReplicasOf(job->second.request->demand);
    memory_.returning += scale_.MemoryOf(job->second.request->demand);
    decision_.evictions.push_back(job->first);
  }

  Nanos Reserve(const Request& request, Nanos not_before) {
    if (++reservations_ > conditions_.max_reservations) return kNever;
    const int replicas = scale_.ReplicasOf(request.demand);
    const int64_t memory = scale_.MemoryOf(request.demand);
    const Nanos counted = std::max(
        {not_before, replicas_.timeline.FreeFrom(replicas), memory_.timeline.FreeFrom(memory)});
    const Nanos start = gpus_.Reserve(request.demand, counted, request.length);
    replicas_.timeline.Take(replicas, start, EndOf(start, request.length));
    memory_.timeline.Take(memory, start, EndOf(start, request.length));
    return start;
  }

  Reason WhyNotNow(const Demand& demand) const {
    if (places_ == nullptr) return Reason::kTurn;
    if (!gpus_.FindUntil(demand, conditions_.now)) return Reason::kGpus;
    if (replicas_.timeline.FreeNow() < scale_.ReplicasOf(demand)) return Reason::kReplicas;
    const bool lacks_memory =
        scale_.MemoryOf(demand) > std::max<int64_t>(memory_.timeline.FreeNow(), 0);
    return lacks_memory ? Reason::kMemory : Reason::kTurn;
  }

  const State* state_;
  Conditions conditions_;
  std::vector<Place>* places_;
  Scale scale_;
  GpuTimeline gpus_;
  Stock replicas_;
  Stock memory_;
  int64_t spare_memory_;
  bool is_empty_;
  bool counts_gpus_;
  // A standard job waits for spare memory, which a spot job must then not take.
  bool wants_memory_ = false;
  // The last to start comes first.
  std::vector<const RunningJob*> spot_jobs_;
  std::set<const RunningJob*> leaving_;
  int reservations_ = 0;
  Decision decision_;
};

}  // namespace

Decision Decide(const State& state, const Conditions& conditions) {
  return state.waiting.Size() == 0 ? Decision() : Pass(&state, conditions, nullptr).Run();
}

std::vector<Place> Explain(const State& state, const Conditions& conditions) {
  std::vector<Place> places;
  Pass(&state, conditions, &places).Run();
  return places;
}

}  // namespace shunter::scheduler
