#include "api/store/store.h"

#include <absl/cleanup/cleanup.h>

#include <array>

#include "api/store/database_file.h"
#include "api/store/job_index.h"
#include "api/store/owners.h"
#include "base/file.h"

namespace shunter::store {
namespace {

using google::protobuf::Message;

constexpr size_t kMaxIdleReaders = 4;

Status Decode(const Connection& connection, std::string_view bytes, Message& resource) {
  if (resource.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return OkStatus();
  return connection.Damage(Format("a {} cannot be read", resource.GetDescriptor()->name()));
}

// Calls `change`, which stores `body` under `name` or deletes it, and keeps the index in step.
Status Reindexing(Connection& connection, const Message& type, std::string_view name,
                  std::optional<std::string_view> body, const std::function<Status()>& change) {
  int64_t position = 0;
  std::optional<std::string> before;
  RETURN_IF_ERROR(connection.Run("SELECT position, body FROM resources WHERE name = ?", {name},
                                 [&](const Connection::Row& row) {
                                   position = row.Integer(0);
                                   before = row.Bytes(1);
                                   return false;
                                 }));
  RETURN_IF_ERROR(change());
  if (!before) {
    ASSIGN_OR_RETURN(position, connection.Number("SELECT last_insert_rowid()"));
  }
  return UpdateIndex(connection, type, position, before, body);
}

}  // namespace

Status Snapshot::Load(std::string_view name, Message& resource) const {
  Status status = NotFound("The {} {} does not exist.", resource.GetDescriptor()->name(), name);
  RETURN_IF_ERROR(connection_->Run("SELECT body FROM resources WHERE name = ?", {name},
                                   [&](const Connection::Row& row) {
                                     status = Decode(*connection_, row.Bytes(0), resource);
                                     return false;
                                   }));
  return status;
}

Status Snapshot::Scan(const Range& range, Message& resource,
                      const std::function<bool(int64_t)>& visit) const {
#define SHUNTER_BY_KIND                                                                       \
  "SELECT position, body FROM resources INDEXED BY resources_by_kind WHERE " SHUNTER_KIND_SQL \
  " = ?3 AND collection GLOB ?1 AND "
  static constexpr auto kQueries = std::to_array<const char*>({
      "SELECT position, body FROM resources WHERE collection = ? AND position <= ? ORDER BY 1 DESC",
      "SELECT position, body FROM resources WHERE collection = ? AND position >= ? ORDER BY 1",
      SHUNTER_BY_KIND "position <= ?2 ORDER BY 1 DESC",
      SHUNTER_BY_KIND "position >= ?2 ORDER BY 1",
  });
#undef SHUNTER_BY_KIND
  const char* query = kQueries.at((range.is_pattern ? 2 : 0) + (range.oldest_first ? 1 : 0));
  const int64_t from = range.from.value_or(range.oldest_first ? 0 : INT64_MAX);
  Status status;
  const auto take = [&](const Connection::Row& row) {
    status = Decode(*connection_, row.Bytes(1), resource);
    return status.ok() && visit(row.Integer(0));
  };
  RETURN_IF_ERROR(
      range.is_pattern
          ? connection_->Run(query, {range.collection, from, BaseName(range.collection)}, take)
          : connection_->Run(query, {range.collection, from}, take));
  return status;
}

StatusOr<bool> Snapshot::LoadAt(const Range& range, int64_t position, Message& resource) const {
  StatusOr<bool> loaded = false;
  RETURN_IF_ERROR(
      connection_->Run("SELECT body FROM resources WHERE position = ? AND collection GLOB ?",
                       {position, range.collection}, [&](const Connection::Row& row) {
                         const Status decoded = Decode(*connection_, row.Bytes(0), resource);
                         loaded = decoded.ok() ? StatusOr<bool>(true) : decoded;
                         return false;
                       }));
  return loaded;
}

StatusOr<std::vector<Snapshot::Entry>> Snapshot::Entries(const Range& range) const {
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

StatusOr<int64_t> Snapshot::PositionOf(const std::string& name) const {
  return Sql()->Number("SELECT position FROM resources WHERE name = ?", {name});
}

StatusOr<Snapshot::Size> Snapshot::Measure(const std::string& pattern) const {
  Size size;
  RETURN_IF_ERROR(connection_->Run(
      "SELECT count(*), total(length(body)) FROM resources WHERE collection GLOB ?", {pattern},
      [&](const Connection::Row& row) {
        size = {.count = row.Integer(0), .bytes = row.Integer(1)};
        return false;
      }));
  return size;
}

StatusOr<Strings> Snapshot::Names(const std::string& pattern) const {
  Strings names;
  RETURN_IF_ERROR(connection_->Run("SELECT name FROM resources WHERE name GLOB ?", {pattern},
                                   [&](const Connection::Row& row) {
                                     names.emplace_back(row.Bytes(0));
                                     return true;
                                   }));
  return names;
}

Status Transaction::Put(const Message& resource) {
  const std::string name = resource.GetReflection()->GetString(
      resource, resource.GetDescriptor()->FindFieldByName("name"));
  const std::string collection = ParentOf(name);
  const std::string body = resource.SerializeAsString();
  RETURN_IF_ERROR(RecordOwnerIfNew(*this, name, resource));
  const auto put = [&] {
    return Sql()->Run(
        "INSERT INTO resources (name, collection, body) VALUES (?, ?, ?) "
        "ON CONFLICT (name) DO UPDATE SET body = excluded.body",
        {name, collection, Connection::Blob{body}});
  };
  const Message* type = IndexedType(collection);
  return type == nullptr ? put() : Reindexing(*Sql(), *type, name, body, put);
}

Status Transaction::Delete(std::string_view name) {
  if (!OwnerRowOf(name).empty()) RETURN_IF_ERROR(SetOwner(*this, std::string(name), ""));
  const auto erase = [&] { return Sql()->Run("DELETE FROM resources WHERE name = ?", {name}); };
  const Message* type = IndexedType(ParentOf(name));
  return type == nullptr ? erase() : Reindexing(*Sql(), *type, name, std::nullopt, erase);
}

Status Transaction::DeleteBelow(std::string_view name) {
  // '0' is the character after '/'.
  constexpr const char* kErase =
      "DELETE FROM resources WHERE name >= ?1 || '/' AND name < ?1 || '0'";
  if (const std::string owners = OwnerRowOf(name); !owners.empty())
    RETURN_IF_ERROR(Sql()->Run(kErase, {owners}));
  return Sql()->Run(kErase, {name});
}

bool AffectsWholeStore(const Status& status) {
  return absl::IsResourceExhausted(status) || absl::IsUnavailable(status) ||
         absl::IsPermissionDenied(status);
}

StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path) {
  auto store = std::make_unique<Store>();
  store->path_ = path;
  ASSIGN_OR_RETURN(store->writer_, OpenForWriting(path));
  return store;
}

Status Store::Read(const std::function<Status(const Snapshot&)>& read) {
  std::unique_ptr<Connection> reader;
  if (const MutexLock lock(mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    ASSIGN_OR_RETURN(reader, Connection::Open(path_));
  }
  RETURN_IF_ERROR(reader->Run("BEGIN"));
  Status status = read(Snapshot(reader.get()));
  RETURN_IF_ERROR(reader->Run("COMMIT"));
  if (const MutexLock lock(mutex_); idle_readers_.size() < kMaxIdleReaders) {
    idle_readers_.push_back(std::move(reader));
  }
  return status;
}

Status Store::Write(const std::function<Status(Transaction&)>& write) {
  // Another thread may be the one that commits.
  const std::function<Status(Transaction&)> as_member =
      [&write, member = ActingFor::Member()](Transaction& transaction) {
        const ActingFor acting(member);
        return write(transaction);
      };
  PendingWrite mine{.write = &as_member};
  MutexLock lock(mutex_);
  pending_.push_back(&mine);
  while (!mine.done && committing_) committed_.Wait(mutex_);
  if (mine.done) return mine.result;

  // This thread commits for all who queued up during the last commit.
  committing_ = true;
  const std::vector<PendingWrite*> batch = std::exchange(pending_, {});
  lock.Unlock();
  const auto changes = [this] { return writer_->Number("SELECT total_changes()").value_or(-1); };
  const int64_t changes_before = changes();
  const Status commit = CatchExceptions([&] { return Commit(batch); });
  if (writer_->InTransaction()) LogIfError(writer_->Run("ROLLBACK"));
  // A check of the writer's health changes nothing, and gives readers no reason to read again.
  if (changes_before < 0 || changes() != changes_before) ++generation_;
  lock.Lock();
  for (PendingWrite* pending : batch) {
    pending->result.Update(commit);
    pending->done = true;
  }
  committing_ = false;
  committed_.NotifyAll();
  return mine.result;
}

Status Store::WriteUrgently(const std::function<Status(Transaction&)>& write) {
  Status status = Write(write);
  while (absl::IsResourceExhausted(status) && ReleaseReserve(path_)) status = Write(write);
  return status;
}

StatusOr<int64_t> Store::Compact() {
  MutexLock lock(mutex_);
  while (committing_) committed_.Wait(mutex_);
  committing_ = true;
  lock.Unlock();
  const absl::Cleanup next_turn = [&] {
    const MutexLock again(mutex_);
    committing_ = false;
    committed_.NotifyAll();
  };
  constexpr const char* kSize =
      "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
  ASSIGN_OR_RETURN(const int64_t before, writer_->Number(kSize));
  // Rewriting the whole file is not worth less than a tenth of it.
  ASSIGN_OR_RETURN(const int64_t worthwhile,
                   writer_->Number("SELECT freelist_count * 10 > page_count FROM "
                                   "pragma_freelist_count, pragma_page_count"));
  if (worthwhile == 0) return 0;
  RETURN_IF_ERROR(writer_->RunScript("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)"));
  ASSIGN_OR_RETURN(const int64_t after, writer_->Number(kSize));
  return before - after;
}

Status Store::Commit(const std::vector<PendingWrite*>& batch) {
  RETURN_IF_ERROR(writer_->Run("BEGIN IMMEDIATE"));
  Transaction transaction(writer_.get());
  for (PendingWrite* pending : batch) {
    RETURN_IF_ERROR(writer_->Run("SAVEPOINT one_write"));
    pending->result = CatchExceptions([&] { return (*pending->write)(transaction); });
    if (!pending->result.ok()) {
      // After some errors, such as a full disk, SQLite has given up the whole transaction.
      if (!writer_->InTransaction()) return pending->result;
      RETURN_IF_ERROR(writer_->Run("ROLLBACK TO one_write"));
    }
    RETURN_IF_ERROR(writer_->Run("RELEASE one_write"));
  }
  return writer_->Run("COMMIT");
}

}  // namespace shunter::store
