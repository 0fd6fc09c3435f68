#include "services/logs/entry_index.h"

#include <algorithm>
#include <map>
#include <span>

#include "api/resource/fields.h"
#include "services/logs/record_content.h"

namespace shunter::logs {
namespace {

using Item = EntryIndex::Item;

// Adds the items of the entries from `index.end` on, as they come.
Status ReadNewItems(const std::string& path, EntryIndex& index) {
  FileReader reader(path, Direction::kForward, index.end);
  for (LogEntry entry;; index.end = reader.Offset()) {
    ASSIGN_OR_RETURN(const auto record, reader.Next());
    if (!record) return OkStatus();
    if (!DecodeEntry(record->text, entry)) continue;
    index.items.push_back(
        {.timestamp = resource::FromTimestamp(entry.timestamp()), .offset = index.end});
  }
}

// Adds items of one timestamp to `sorted`. Insert ids are read again here, so that an index need
// not hold them.
Status AddByInsertId(const std::string& path, std::span<const Item> tied,
                     std::vector<Item>& sorted) {
  std::map<std::string, Item> by_id;
  LogEntry entry;
  for (const Item& item : tied) {
    FileReader reader(path, Direction::kForward, item.offset);
    ASSIGN_OR_RETURN(const auto record, reader.Next());
    if (record && DecodeEntry(record->text, entry)) by_id.emplace(entry.insert_id(), item);
  }
  for (const auto& [id, item] : by_id) sorted.push_back(item);
  return OkStatus();
}

StatusOr<std::shared_ptr<const EntryIndex>> Extended(const std::string& path,
                                                     std::shared_ptr<const EntryIndex> old) {
  EntryIndex added{.end = old->end};
  RETURN_IF_ERROR(ReadNewItems(path, added));
  if (added.end == old->end) return old;
  std::ranges::stable_sort(added.items, {}, &Item::timestamp);
  std::vector<Item> merged(old->items.size() + added.items.size());
  std::ranges::merge(old->items, added.items, merged.begin(), {}, &Item::timestamp,
                     &Item::timestamp);

  EntryIndex index{.end = added.end};
  index.items.reserve(merged.size());
  for (auto first = merged.begin(), last = first; first != merged.end(); first = last) {
    while (last != merged.end() && last->timestamp == first->timestamp) ++last;
    if (last - first > 1 && std::prev(last)->offset >= old->end) {
      RETURN_IF_ERROR(AddByInsertId(path, {first, last}, index.items));
    } else {
      index.items.insert(index.items.end(), first, last);
    }
  }
  return std::make_shared<const EntryIndex>(std::move(index));
}

}  // namespace

size_t EntryIndex::CountBefore(Nanos time, std::optional<int64_t> offset) const {
  const auto tied = std::ranges::equal_range(items, time, {}, &Item::timestamp);
  const auto found = offset ? std::ranges::find(tied, *offset, &Item::offset) : tied.end();
  return (found == tied.end() ? tied.begin() : found) - items.begin();
}

StatusOr<std::shared_ptr<const EntryIndex>> EntryIndexes::Of(const std::string& path) {
  // The cache is a list, which thousands of small files would make slower than reading them.
  constexpr int64_t kSmallFile = int64_t{64} << 10U;
  kept_.DropUnusedFor(10 * kMinute);
  ASSIGN_OR_RETURN(std::shared_ptr<const EntryIndex> index,
                   Extended(path, kept_.Find(path).value_or(std::make_shared<const EntryIndex>())));
  if (index->end > kSmallFile) kept_.Put(path, index, index->items.size());
  return index;
}

StatusOr<std::optional<supervisor::LogRecord>> IndexedReader::Next() {
  const bool forward = direction_ == Direction::kForward;
  if (position_ == (forward ? index_->items.size() : 0)) return std::nullopt;
  const Item& item = index_->items[forward ? position_++ : --position_];
  offset_ = item.offset;
  if (!file_ || file_->Offset() != offset_) file_.emplace(path_, Direction::kForward, offset_);
  ASSIGN_OR_RETURN(std::optional<supervisor::LogRecord> record, file_->Next());
  if (record) record->time = item.timestamp;
  return record;
}

}  // namespace shunter::logs
