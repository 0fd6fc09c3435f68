#include "services/tracking/events/folder_reader.h"

#include <deque>
#include <filesystem>

namespace shunter::events {

namespace fs = std::filesystem;

bool FindEventFiles(const std::string& folder, const PathFilter& wanted, FilePositions& positions) {
  size_t seen = 0;
  for (std::deque<fs::path> pending = {fs::path()}; !pending.empty(); pending.pop_front()) {
    std::error_code error;
    for (fs::directory_iterator entry(fs::path(folder) / pending.front(), error);
         !error && entry != fs::directory_iterator(); entry.increment(error)) {
      if (++seen > kMaxNamesSearched) return false;
      const fs::path name = entry->path().filename();
      std::error_code gone;
      const bool is_folder = entry->is_directory(gone);
      if (is_folder ? entry->is_symlink(gone) : !Contains(name.native(), "tfevents")) continue;
      if (wanted && !wanted(entry->path(), is_folder)) continue;
      if (is_folder) {
        pending.push_back(pending.front() / name);
      } else {
        positions.try_emplace(pending.front() / name);
      }
    }
  }
  return true;
}

bool StaysWithin(const std::string& fence, const std::string& path) {
  if (fence.empty()) return true;
  std::error_code missing;
  const std::string inside = fs::canonical(fence, missing).native() + "/";
  return !missing && (fs::canonical(path, missing).native() + "/").starts_with(inside);
}

bool FolderReader::ReadNew(const Visitor& visit, int64_t most_bytes) {
  troubles_.clear();
  if (!StaysWithin(fence_, folder_)) return false;
  if (!FindEventFiles(folder_, nullptr, positions_)) {
    troubles_.push_back(
        Format("Only the first {} names were searched for event files.", kMaxNamesSearched));
  }
  for (auto& [path, position] : positions_) {
    if (!StaysWithin(fence_, Format("{}/{}", folder_, path))) continue;
    const std::string run = fs::path(path).parent_path();
    const std::function<void(const Entry&)> in_run = [&](const Entry& entry) { visit(run, entry); };
    const Status read = RecordReader(Format("{}/{}", folder_, path), &position)
                            .ReadNew([&](std::string_view record) {
                              ForEachEntry(record, in_run);
                              most_bytes -= std::ssize(record);
                              return most_bytes > 0;
                            });
    if (most_bytes <= 0) return true;
    if (!read.ok() && !absl::IsNotFound(read))
      troubles_.push_back(ToUtf8(ReplaceAll(MessageOf(read), folder_ + "/", "")));
  }
  return false;
}

}  // namespace shunter::events
