#include "api/store/database_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "api/store/job_index.h"
#include "base/file.h"
#include "base/network_folders.h"

namespace shunter::store {
namespace {

constexpr uintmax_t kReserveBytes = uintmax_t{4} << 20U;
// It is given up in parts, since whatever filled the disk will take the rest of each.
constexpr uintmax_t kReservePartBytes = uintmax_t{128} << 10U;
// Checking a larger one would slow every start. `doctor` and `backup` check any.
constexpr uintmax_t kLargestCheckedAtStart = uintmax_t{16} << 20U;

struct Migration {
  const char* script;
  Status (*then)(Connection&) = nullptr;
};

// Entry i takes a database from version i to version i + 1. Released entries never change.
constexpr auto kMigrations = std::to_array<Migration>({
    {.script = R"(CREATE TABLE resources (
         position INTEGER PRIMARY KEY AUTOINCREMENT,
         name TEXT NOT NULL UNIQUE,
         collection TEXT NOT NULL,
         body BLOB NOT NULL);
       CREATE INDEX resources_by_collection ON resources (collection, position);)"},
    {.script = "CREATE TABLE terms (term BLOB NOT NULL, position INTEGER NOT NULL, "
               "PRIMARY KEY (term, position)) WITHOUT ROWID;"
               "CREATE INDEX resources_by_kind ON resources (" SHUNTER_KIND_SQL ");",
     .then = FillIndex},
});

std::string ReserveOf(const std::string& path) { return path + "-reserve"; }

uintmax_t FreeBytesBeside(const std::string& path) {
  std::error_code unknown;
  return std::filesystem::space(ParentOf(path), unknown).available;
}

// SQLite's write-ahead log needs shared memory, which these cannot keep coherent.
Status CheckLocalDisk(const std::string& folder) {
  const std::string_view network = NetworkFileSystemOf(folder);
  if (network.empty()) return OkStatus();
  return FailedPrecondition(
      "{} is on {}, and the database needs a local disk. Set --state or SHUNTER_STATE to a local "
      "folder; buckets and logs can stay on the network (see `shared` in the configuration).",
      folder, network);
}

StatusOr<int64_t> KnownFormatOf(Connection& connection, const std::string& path) {
  ASSIGN_OR_RETURN(const int64_t version, connection.Number("PRAGMA user_version"));
  if (version >= 0 && version <= std::ssize(kMigrations)) return version;
  return FailedPrecondition(
      "The store {} has format {}, and this shunter reads up to {}. Use a newer shunter, or set "
      "--state to another folder.",
      path, version, kMigrations.size());
}

Status CheckPages(Connection& connection) {
  std::string verdict;
  RETURN_IF_ERROR(connection.Run("PRAGMA quick_check(1)", {}, [&](const Connection::Row& row) {
    verdict = row.Bytes(0);
    return false;
  }));
  if (verdict == "ok") return OkStatus();
  return connection.Damage(verdict.substr(verdict.rfind('\n') + 1));
}

// With the format that it has.
StatusOr<std::pair<std::unique_ptr<Connection>, int64_t>> OpenUntouched(const std::string& path,
                                                                        bool check) {
  ASSIGN_OR_RETURN(auto connection, Connection::Open(path));
  connection->SetCheckpointOnClose(false);
  ASSIGN_OR_RETURN(const int64_t version, KnownFormatOf(*connection, path));
  if (check) RETURN_IF_ERROR(CheckPages(*connection));
  return std::pair(std::move(connection), version);
}

}  // namespace

StatusOr<std::unique_ptr<Connection>> OpenForWriting(const std::string& path) {
  RETURN_IF_ERROR(CheckLocalDisk(ParentOf(path)));
  if (FreeBytesBeside(path) < kReservePartBytes) ReleaseReserve(path);
  std::error_code missing;
  const bool small = std::filesystem::file_size(path, missing) <= kLargestCheckedAtStart;
  ASSIGN_OR_RETURN(auto opened, OpenUntouched(path, /*check=*/small));
  auto& [connection, version] = opened;
  connection->SetCheckpointOnClose(true);
  // The log shrinks again after one large commit, such as a migration.
  RETURN_IF_ERROR(
      connection->RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA "
                            "journal_size_limit = 16777216; PRAGMA wal_autocheckpoint = 4000"));
  for (; version < std::ssize(kMigrations); ++version) {
    const Migration& migration = kMigrations.at(version);
    RETURN_IF_ERROR(connection->RunScript(Format("BEGIN; {}", migration.script)));
    if (migration.then != nullptr) RETURN_IF_ERROR(migration.then(*connection));
    RETURN_IF_ERROR(connection->RunScript(Format("PRAGMA user_version = {}; COMMIT", version + 1)));
  }
  KeepReserve(path);
  return std::move(connection);
}

Status CheckDatabase(const std::string& path) {
  return OpenUntouched(path, /*check=*/true).status();
}

Status CopyDatabase(const std::string& path, const std::string& copy) {
  ASSIGN_OR_RETURN(const auto opened, OpenUntouched(path, /*check=*/true));
  // SQLite would make it readable by all.
  RETURN_IF_ERROR(Open(copy, O_WRONLY | O_CREAT | O_EXCL).status());
  Status copied = opened.first->Run("VACUUM INTO ?", {copy});
  if (!absl::IsResourceExhausted(copied)) return copied;
  return ErrorFromErrno(ENOSPC, "Cannot write " + copy);
}

StatusOr<int64_t> LastPosition(const std::string& path) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(path));
  return connection->Number("SELECT max(seq) FROM sqlite_sequence");
}

Status EraseDeletedContent(const std::string& path) {
  ASSIGN_OR_RETURN(const auto connection, Connection::Open(path));
  RETURN_IF_ERROR(connection->RunScript("VACUUM"));
  ASSIGN_OR_RETURN(const int64_t busy, connection->Number("PRAGMA wal_checkpoint(TRUNCATE)"));
  return busy == 0 ? OkStatus() : Unavailable("Another program is reading the store {}.", path);
}

void KeepReserve(const std::string& path) {
  const std::string reserve = ReserveOf(path);
  std::error_code missing;
  if (std::filesystem::file_size(reserve, missing) == kReserveBytes ||
      FreeBytesBeside(path) < 4 * kReserveBytes)
    return;
  const StatusOr<Fd> file = Open(reserve, O_WRONLY | O_CREAT);
  if (file.ok() && posix_fallocate(file->Get(), 0, kReserveBytes) != 0) unlink(reserve.c_str());
}

bool ReleaseReserve(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(ReserveOf(path), error);
  if (error || size == 0) return false;
  std::filesystem::resize_file(ReserveOf(path), size - std::min(size, kReservePartBytes), error);
  return !error;
}

}  // namespace shunter::store
