#include "store/store.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "base/network_folders.h"

namespace shunter::store {
namespace {

using google::protobuf::Message;

constexpr size_t kMostIdleReaders = 4;

// Entry i takes a database from version i to version i + 1. Released entries never change.
constexpr auto kMigrations = std::to_array<const char*>({
    R"(CREATE TABLE resources (
         position INTEGER PRIMARY KEY AUTOINCREMENT,
         name TEXT NOT NULL UNIQUE,
         collection TEXT NOT NULL,
         body BLOB NOT NULL);
       CREATE INDEX resources_by_collection ON resources (collection, position);)",
});

// SQLite's write-ahead log needs shared memory, which these cannot keep coherent.
Status CheckLocalDisk(const std::string& folder) {
  const std::string_view network = NetworkFileSystemOf(folder);
  if (network.empty()) return OkStatus();
  return FailedPrecondition(
      "{} is on {}, and the database needs a local disk. Set --state or SHUNTER_STATE to a local "
      "folder; buckets and logs can stay on the network (see `shared` in the configuration).",
      folder, network);
}

Status Migrate(Connection& connection, const std::string& path) {
  int64_t version = 0;
  RETURN_IF_ERROR(connection.Run("PRAGMA user_version", {}, [&](const Connection::Row& row) {
    version = row.Integer(0);
    return false;
  }));
  if (version < 0 || version > std::ssize(kMigrations)) {
    return FailedPrecondition(
        "The store {} has format {}, and this shunter reads up to {}. Use a newer shunter, or set "
        "--state to another folder.",
        path, version, kMigrations.size());
  }
  RETURN_IF_ERROR(connection.RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL"));
  for (; version < std::ssize(kMigrations); ++version) {
    RETURN_IF_ERROR(connection.RunScript(
        Format("BEGIN; {} PRAGMA user_version = {}; COMMIT", kMigrations[version], version + 1)));
  }
  return OkStatus();
}

Status Decode(std::string_view bytes, Message& resource) {
  if (resource.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return OkStatus();
  return DataLoss("A stored {} is damaged.", resource.GetDescriptor()->name());
}

}  // namespace

Status Snapshot::Load(std::string_view name, Message& resource) const {
  Status status = NotFound("The {} {} does not exist.", resource.GetDescriptor()->name(), name);
  RETURN_IF_ERROR(connection_->Run("SELECT body FROM resources WHERE name = ?", {name},
                                   [&](const Connection::Row& row) {
                                     status = Decode(row.Bytes(0), resource);
                                     return false;
                                   }));
  return status;
}

Status Snapshot::Scan(const Range& range, Message& resource,
                      const std::function<bool(int64_t)>& visit) const {
  static constexpr auto kQueries = std::to_array<const char*>({
      "SELECT position, body FROM resources WHERE collection = ? AND position <= ? ORDER BY 1 DESC",
      "SELECT position, body FROM resources WHERE collection = ? AND position >= ? ORDER BY 1",
      "SELECT position, body FROM resources WHERE collection GLOB ? AND position <= ? ORDER BY 1 "
      "DESC",
      "SELECT position, body FROM resources WHERE collection GLOB ? AND position >= ? ORDER BY 1",
  });
  Status status;
  RETURN_IF_ERROR(
      connection_->Run(kQueries.at((range.is_pattern ? 2 : 0) + (range.oldest_first ? 1 : 0)),
                       {range.collection, range.from.value_or(range.oldest_first ? 0 : INT64_MAX)},
                       [&](const Connection::Row& row) {
                         status = Decode(row.Bytes(1), resource);
                         return status.ok() && visit(row.Integer(0));
                       }));
  return status;
}

Status Transaction::Put(const Message& resource) {
  const std::string name = resource.GetReflection()->GetString(
      resource, resource.GetDescriptor()->FindFieldByName("name"));
  return Sql()->Run(
      "INSERT INTO resources (name, collection, body) VALUES (?, ?, ?) "
      "ON CONFLICT (name) DO UPDATE SET body = excluded.body",
      {name, ParentOf(name), Connection::Blob{resource.SerializeAsString()}});
}

Status Transaction::Delete(std::string_view name) {
  return Sql()->Run("DELETE FROM resources WHERE name = ?", {name});
}

Status Transaction::DeleteBelow(std::string_view name) {
  // '0' is the character after '/'.
  return Sql()->Run("DELETE FROM resources WHERE name >= ?1 || '/' AND name < ?1 || '0'", {name});
}

StatusOr<std::unique_ptr<Store>> Store::Open(const std::string& path) {
  RETURN_IF_ERROR(CheckLocalDisk(ParentOf(path)));
  auto store = std::make_unique<Store>();
  store->path_ = path;
  ASSIGN_OR_RETURN(store->writer_, Connection::Open(path));
  RETURN_IF_ERROR(Migrate(*store->writer_, path));
  return store;
}

Status Store::Read(const std::function<Status(const Snapshot&)>& read) {
  std::unique_ptr<Connection> reader;
  if (const std::scoped_lock lock(mutex_); !idle_readers_.empty()) {
    reader = std::move(idle_readers_.back());
    idle_readers_.pop_back();
  }
  if (!reader) {
    ASSIGN_OR_RETURN(reader, Connection::Open(path_));
  }
  RETURN_IF_ERROR(reader->Run("BEGIN"));
  Status status = read(Snapshot(reader.get()));
  RETURN_IF_ERROR(reader->Run("COMMIT"));
  if (const std::scoped_lock lock(mutex_); idle_readers_.size() < kMostIdleReaders) {
    idle_readers_.push_back(std::move(reader));
  }
  return status;
}

Status Store::Write(const std::function<Status(Transaction&)>& write) {
  PendingWrite mine{.write = &write};
  std::unique_lock lock(mutex_);
  pending_.push_back(&mine);
  committed_.wait(lock, [&] { return mine.done || !committing_; });
  if (mine.done) return mine.result;

  // This thread commits for all who queued up during the last commit.
  committing_ = true;
  const std::vector<PendingWrite*> batch = std::exchange(pending_, {});
  lock.unlock();
  const Status commit = Commit(batch);
  if (writer_->InTransaction()) LogIfError(writer_->Run("ROLLBACK"));
  lock.lock();
  for (PendingWrite* pending : batch) {
    pending->result.Update(commit);
    pending->done = true;
  }
  committing_ = false;
  committed_.notify_all();
  return mine.result;
}

Status Store::Commit(const std::vector<PendingWrite*>& batch) {
  RETURN_IF_ERROR(writer_->Run("BEGIN IMMEDIATE"));
  Transaction transaction(writer_.get());
  for (PendingWrite* pending : batch) {
    RETURN_IF_ERROR(writer_->Run("SAVEPOINT one_write"));
    pending->result = (*pending->write)(transaction);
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
