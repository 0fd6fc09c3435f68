#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <string>

#include "base/clock.h"
#include "base/mutex.h"
#include "services/tracking/events/curve.h"
#include "services/tracking/events/folder_reader.h"

namespace shunter::console {

// The curves in the event files below one folder. Hold `mutex` to use it.
struct FolderCurves {
  FolderCurves(const std::string& path, const std::string& within)
      : folder(path), fence(within), reader(path, {}, within) {}

  // Reads what is new, for a second or so at most.
  void Refresh();

  Mutex mutex;
  std::string folder;
  std::string fence;
  events::FolderReader reader;
  // By run, and then by tag.
  std::map<std::string, std::map<std::string, events::Curve, std::less<>>, std::less<>> runs;
  bool has_more = false;
  bool was_thinned = false;
  std::atomic<size_t> point_count = 0;
  std::atomic<Nanos> last_used = 0;
};

// Keeps the folders that are being looked at, so that a live chart reads only what is new.
// Thread-safe.
class CurveCache {
 public:
  // `fence` is as for events::FolderReader.
  std::shared_ptr<FolderCurves> Get(const std::string& folder, const std::string& fence = "");
  void DropIdle();

 private:
  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, std::shared_ptr<FolderCurves>> folders_
      ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::console
