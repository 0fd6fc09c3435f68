#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/recent_cache.h"
#include "services/logs/file_reader.h"

// Entries that come through the API carry timestamps of their own, in any order. Their files are
// only appended to, and are put in order here, in memory.
namespace shunter::logs {

struct EntryIndex {
  struct Item {
    Nanos timestamp = 0;
    int64_t offset = 0;
  };

  // By timestamp and then insert id. Of entries that have both in common, only the first is here.
  std::vector<Item> items;
  // How far the file has been read.
  int64_t end = 0;

  // How many items come before the first at `time` or later. With `offset`, before that very item.
  size_t CountBefore(Nanos time, std::optional<int64_t> offset = std::nullopt) const;
};

// Keeps the indexes of large files, so that only their new entries are read. Thread-safe.
class EntryIndexes {
 public:
  StatusOr<std::shared_ptr<const EntryIndex>> Of(const std::string& path);

 private:
  // Counted in items.
  RecentCache<std::shared_ptr<const EntryIndex>> kept_{size_t{4} << 20U};
};

// Reads a file's records in the order of its index, each with its entry's timestamp as its time.
class IndexedReader final : public RecordReader {
 public:
  // It starts after, or going backward before, the first `position` items.
  IndexedReader(std::string path, std::shared_ptr<const EntryIndex> index, Direction direction,
                size_t position)
      : path_(std::move(path)),
        index_(std::move(index)),
        direction_(direction),
        position_(position) {}

  StatusOr<std::optional<supervisor::LogRecord>> Next() override;
  // That of the record that Next() last returned.
  int64_t Offset() const override { return offset_; }

 private:
  std::string path_;
  std::shared_ptr<const EntryIndex> index_;
  Direction direction_;
  size_t position_;
  int64_t offset_ = 0;
  std::optional<FileReader> file_;
};

}  // namespace shunter::logs
