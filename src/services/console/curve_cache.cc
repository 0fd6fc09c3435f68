#include "services/console/curve_cache.h"

#include <algorithm>

#include "base/file.h"

namespace shunter::console {
namespace {

constexpr int64_t kBytesPerRefresh = int64_t{128} << 20U;
// At 16 bytes each.
constexpr size_t kMaxPointsOfAFolder = 16'000'000;
constexpr size_t kMaxPoints = 2 * kMaxPointsOfAFolder;
constexpr size_t kMaxCurves = 100'000;
constexpr Nanos kIdleLimit = 2 * kMinute;

// Keeps the last point, and every other one before it.
void Halve(events::Curve& curve) {
  size_t kept = 0;
  for (size_t i = (curve.size() + 1) % 2; i < curve.size(); i += 2) curve[kept++] = curve[i];
  curve.resize(kept);
}

}  // namespace

void FolderCurves::Refresh() {
  const auto is_gone = [&](const auto& file) { return !Exists(folder + "/" + file.first); };
  if (std::ranges::any_of(reader.Progress(), is_gone)) {
    reader = events::FolderReader(folder, {}, fence);
    runs.clear();
  }
  size_t curve_count = 0;
  for (const auto& [run, curves] : runs) curve_count += curves.size();

  auto current = runs.end();
  const auto take = [&](std::string_view run, const events::Entry& entry) {
    const std::optional<double> value = events::ScalarOf(entry);
    if (!value) return;
    if (current == runs.end() || current->first != run)
      current = runs.try_emplace(std::string(run)).first;
    auto curve = current->second.find(entry.tag);
    if (curve == current->second.end()) {
      if (++curve_count > kMaxCurves) return;
      curve = current->second.try_emplace(std::string(entry.tag)).first;
    }
    events::Rewind(curve->second, {.step = entry.step, .value = *value});
  };
  has_more = reader.ReadNew(take, kBytesPerRefresh);

  const bool thin = point_count > kMaxPointsOfAFolder && current != runs.end();
  size_t count = 0;
  for (auto& [run, curves] : runs) {
    for (auto& [tag, curve] : curves) {
      if (thin && curve.size() > kMaxPointsOfAFolder / curve_count / 2) Halve(curve);
      count += curve.size();
    }
  }
  point_count = count;
  was_thinned = was_thinned || thin;
}

std::shared_ptr<FolderCurves> CurveCache::Get(const std::string& folder, const std::string& fence) {
  const MutexLock lock(mutex_);
  std::shared_ptr<FolderCurves>& entry = folders_[{folder, fence}];
  if (!entry) entry = std::make_shared<FolderCurves>(folder, fence);
  entry->last_used = NowNanos();
  std::shared_ptr<FolderCurves> wanted = entry;

  size_t points = 0;
  for (const auto& [path, curves] : folders_) points += curves->point_count;
  while (points > kMaxPoints && folders_.size() > 1) {
    const auto oldest = std::ranges::min_element(
        folders_, {}, [](const auto& one) { return one.second->last_used.load(); });
    points -= std::min<size_t>(points, oldest->second->point_count);
    folders_.erase(oldest);
  }
  return wanted;
}

void CurveCache::DropIdle() {
  const MutexLock lock(mutex_);
  std::erase_if(folders_,
                [](const auto& one) { return one.second->last_used < NowNanos() - kIdleLimit; });
}

}  // namespace shunter::console
