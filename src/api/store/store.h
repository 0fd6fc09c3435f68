#pragma once

#include <google/protobuf/message.h>

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/store/connection.h"
#include "base/clock.h"
#include "base/mutex.h"
#include "base/status.h"

namespace shunter::store {

// Which resources to go through, and in what order.
struct Range {
  std::string collection;
  // In `collection`, but for its last part, `*` stands for any text.
  bool is_pattern = false;
  bool oldest_first = false;
  // The position to begin at.
  std::optional<int64_t> from;
};

// A resource is a message with a `name`. Its collection is that name up to the last slash.
class Snapshot {
 public:
  explicit Snapshot(Connection* connection) : connection_(connection) {}

  // NOT_FOUND if there is none.
  template <typename Resource>
  StatusOr<Resource> Get(std::string_view name) const {
    Resource resource;
    RETURN_IF_ERROR(Load(name, resource));
    return resource;
  }

  Status Load(std::string_view name, google::protobuf::Message& resource) const;

  // Loads each resource of `range` into `resource` and calls `visit` with its position, until
  // `visit` returns false.
  Status Scan(const Range& range, google::protobuf::Message& resource,
              const std::function<bool(int64_t)>& visit) const;

  // Loads the resource at `position`, and says whether `range`'s collection has one there.
  StatusOr<bool> LoadAt(const Range& range, int64_t position,
                        google::protobuf::Message& resource) const;

  struct Size {
    int64_t count = 0;
    int64_t bytes = 0;
  };
  // Of the resources whose collection matches `pattern`.
  StatusOr<Size> Measure(const std::string& pattern) const;
  // The names that match `pattern`, in which `*` stands for any text.
  StatusOr<Strings> Names(const std::string& pattern) const;

  // Oldest first.
  template <typename Resource>
  StatusOr<std::vector<Resource>> All(const std::string& collection) const {
    std::vector<Resource> all;
    Resource resource;
    RETURN_IF_ERROR(Scan({.collection = collection, .oldest_first = true}, resource, [&](int64_t) {
      all.push_back(std::exchange(resource, {}));
      return true;
    }));
    return all;
  }

  struct Entry {
    std::string name;
    int64_t position = 0;
  };
  // The resources of `range`, oldest first, without decoding them. Scan() stops at a damaged
  // record; a loop that loads each of these can pass over it.
  StatusOr<std::vector<Entry>> Entries(const Range& range) const;
  // 0 if there is no such resource.
  StatusOr<int64_t> PositionOf(const std::string& name) const;

  // For the store's own code.
  Connection* Sql() const { return connection_; }

 private:
  Connection* connection_;
};

class Transaction : public Snapshot {
 public:
  using Snapshot::Snapshot;

  // Adds or replaces. A replaced resource keeps its position.
  Status Put(const google::protobuf::Message& resource);
  // OK if there is none.
  Status Delete(std::string_view name);
  // Deletes every resource whose name is `name`, a slash and more.
  Status DeleteBelow(std::string_view name);
};

// Whether an error is the store's as a whole, such as a full disk, and not one record's.
bool AffectsWholeStore(const Status& status);

// Protocol buffers in SQLite. Thread-safe. One process opens it at a time.
class Store {
 public:
  // Makes the database, or migrates one from an earlier version.
  static StatusOr<std::unique_ptr<Store>> Open(const std::string& path);

  // `read` sees one consistent state, and does not hold up writers.
  Status Read(const std::function<Status(const Snapshot&)>& read);
  // When this returns OK the changes are on disk; if `write` fails none of them is made. Writes
  // that arrive together share one commit, so `write` may run on another thread.
  Status Write(const std::function<Status(Transaction&)>& write);
  // The same for a write that ends or removes something. On a full disk it takes the reserve part
  // by part, and `write` runs again after each.
  Status WriteUrgently(const std::function<Status(Transaction&)>& write);
  // Returns the room of deleted resources to the disk, and says how much. Writes wait meanwhile.
  StatusOr<int64_t> Compact();

  // The same as Read() and Write(), for work that has a result.
  template <typename Work, typename Result = std::invoke_result_t<Work, const Snapshot&>>
  Result ReadFor(const Work& read) {
    Result result;
    RETURN_IF_ERROR(Read([&](const Snapshot& snapshot) {
      result = read(snapshot);
      return OkStatus();
    }));
    return result;
  }
  template <typename Result>
  StatusOr<Result> WriteFor(const std::function<StatusOr<Result>(Transaction&)>& write) {
    StatusOr<Result> result;
    RETURN_IF_ERROR(Write([&](Transaction& transaction) {
      result = write(transaction);
      return result.status();
    }));
    return result;
  }

  // It differs after any write, so a reader that saw the same need not read again.
  int64_t Generation() const { return generation_; }

  template <typename Resource>
  StatusOr<Resource> Get(std::string_view name) {
    return ReadFor([&](const Snapshot& snapshot) { return snapshot.Get<Resource>(name); });
  }

 private:
  struct PendingWrite {
    const std::function<Status(Transaction&)>* write;
    Status result;
    bool done = false;
  };

  Status Commit(const std::vector<PendingWrite*>& batch);

  std::string path_;
  std::unique_ptr<Connection> writer_;
  std::atomic<int64_t> generation_ = NowNanos() / kMicrosecond;

  Mutex mutex_;
  CondVar committed_;
  std::vector<PendingWrite*> pending_ ABSL_GUARDED_BY(mutex_);
  bool committing_ ABSL_GUARDED_BY(mutex_) = false;
  std::vector<std::unique_ptr<Connection>> idle_readers_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace shunter::store
