#include "services/logs/merged_reader.h"

#include <algorithm>
#include <numeric>

namespace shunter::logs {

MergedReader::MergedReader(std::vector<std::unique_ptr<RecordReader>> files, Direction direction)
    : files_(std::move(files)), direction_(direction), to_advance_(files_.size()) {
  std::iota(to_advance_.begin(), to_advance_.end(), 0);
}

StatusOr<std::optional<MergedReader::Line>> MergedReader::Next() {
  if (again_) return std::exchange(again_, std::nullopt);
  const auto comes_later = [this](const Line& a, const Line& b) {
    const auto order = std::pair(a.record.time, a.file) <=> std::pair(b.record.time, b.file);
    return direction_ == Direction::kForward ? std::is_gt(order) : std::is_lt(order);
  };
  for (const size_t file : to_advance_) {
    ASSIGN_OR_RETURN(const auto record, files_[file]->Next());
    if (!record) continue;
    heads_.push_back({.file = file, .record = *record, .next_offset = files_[file]->Offset()});
    std::ranges::push_heap(heads_, comes_later);
  }
  to_advance_.clear();
  if (heads_.empty()) return std::nullopt;
  std::ranges::pop_heap(heads_, comes_later);
  const Line line = heads_.back();
  heads_.pop_back();
  to_advance_.push_back(line.file);
  return line;
}

}  // namespace shunter::logs
