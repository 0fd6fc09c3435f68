#include "api/store/entries.h"

#include "api/store/database_file.h"
#include "base/file.h"

namespace shunter::store {
namespace {

class EntryReader : public Snapshot {
 public:
  explicit EntryReader(const Snapshot& snapshot) : Snapshot(snapshot) {}

  StatusOr<std::vector<Entry>> Read(const Range& range) const {
    std::vector<Entry> entries;
    const auto take = [&](const Connection::Row& row) {
      entries.push_back({.name = std::string(row.Bytes(0)), .position = row.Integer(1)});
      return true;
    };
    RETURN_IF_ERROR(Sql()->Run(
        "SELECT name, position FROM resources INDEXED BY resources_by_kind WHERE " SHUNTER_KIND_SQL
        " = ? AND collection GLOB ? AND position >= ? ORDER BY 2",
        {BaseName(range.collection), range.collection, range.from.value_or(0)}, take));
    return entries;
  }

  StatusOr<int64_t> PositionOf(const std::string& name) const {
    return Sql()->Number("SELECT position FROM resources WHERE name = ?", {name});
  }
};

}  // namespace

StatusOr<std::vector<Entry>> EntriesIn(const Snapshot& snapshot, const Range& range) {
  return EntryReader(snapshot).Read(range);
}

StatusOr<int64_t> PositionOf(const Snapshot& snapshot, const std::string& name) {
  return EntryReader(snapshot).PositionOf(name);
}

bool AffectsWholeStore(const Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsUnavailable(status) ||
         absl::IsPermissionDenied(status);
}

}  // namespace shunter::store
