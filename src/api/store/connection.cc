#include "api/store/connection.h"

#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include <cerrno>

namespace shunter::store {
namespace {

void Bind(sqlite3_stmt* statement, int index, const Connection::Parameter& parameter) {
  // SQLite takes a null pointer for NULL, even with a length of zero.
  const auto start = [](std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); };
  if (const auto* number = std::get_if<int64_t>(&parameter)) {
    sqlite3_bind_int64(statement, index, *number);
  } else if (const auto* text = std::get_if<std::string_view>(&parameter)) {
    sqlite3_bind_text64(statement, index, start(*text), text->size(), SQLITE_STATIC, SQLITE_UTF8);
  } else {
    const std::string_view bytes = std::get<Connection::Blob>(parameter).bytes;
    sqlite3_bind_blob64(statement, index, start(bytes), bytes.size(), SQLITE_STATIC);
  }
}

// holds(BLOB, PART). SQLite's own instr() goes a byte at a time.
void Holds(sqlite3_context* context, int /*count*/, sqlite3_value** values) {
  const auto bytes = [](sqlite3_value* value) {
    const auto* start = static_cast<const char*>(sqlite3_value_blob(value));
    return std::string_view(start, sqlite3_value_bytes(value));
  };
  const std::string_view whole = bytes(values[0]);
  sqlite3_result_int(context, whole.find(bytes(values[1])) == std::string_view::npos ? 0 : 1);
}

}  // namespace

int64_t Connection::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Connection::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path) {
  // Counting its memory takes a lock that all connections share.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  auto connection = std::make_unique<Connection>();
  connection->path_ = path;
  sqlite3* database = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection->database_ = {database, sqlite3_close_v2};
  if (result != SQLITE_OK) return connection->Failure();
  sqlite3_busy_timeout(database, 10'000);
  sqlite3_create_function(database, "holds", 2, SQLITE_UTF8 | SQLITE_DETERMINISTIC, nullptr, Holds,
                          nullptr, nullptr);
  return connection;
}

Status Connection::Run(const char* sql, std::initializer_list<Parameter> parameters,
                       const RowVisitor& visit) {
  auto found = statements_.find(std::string_view(sql));
  if (found == statements_.end()) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v2(database_.get(), sql, -1, &prepared, nullptr) != SQLITE_OK) {
      return Failure();
    }
    found =
        statements_.emplace(sql, std::shared_ptr<sqlite3_stmt>(prepared, sqlite3_finalize)).first;
  }
  sqlite3_stmt* statement = found->second.get();
  // A statement that `visit` left by an exception would otherwise never run again.
  const absl::Cleanup reset = [statement] { sqlite3_reset(statement); };
  int index = 0;
  for (const Parameter& parameter : parameters) Bind(statement, ++index, parameter);
  int result = sqlite3_step(statement);
  while (result == SQLITE_ROW && (!visit || visit(Row(statement))))
    result = sqlite3_step(statement);
  return result == SQLITE_ROW || result == SQLITE_DONE ? OkStatus() : Failure();
}

Status Connection::RunScript(const std::string& sql) {
  const int result = sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? OkStatus() : Failure();
}

StatusOr<int64_t> Connection::Number(const char* sql, std::initializer_list<Parameter> parameters) {
  int64_t number = 0;
  RETURN_IF_ERROR(Run(sql, parameters, [&](const Row& row) {
    number = row.Integer(0);
    return false;
  }));
  return number;
}

void Connection::SetCheckpointOnClose(bool wanted) {
  sqlite3_db_config(database_.get(), SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, wanted ? 0 : 1, nullptr);
}

Status Connection::Damage(std::string_view finding) const {
  return DataLoss(
      "The store {} is damaged ({}). Restore it from a copy that `shunter backup` made, or move it "
      "aside to start afresh; buckets are not affected.",
      path_, finding);
}

bool Connection::InTransaction() const { return sqlite3_get_autocommit(database_.get()) == 0; }

Status Connection::Failure() const {
  const std::string what =
      Format("Cannot use the store {}: {}.", path_, sqlite3_errmsg(database_.get()));
  const int code = sqlite3_errcode(database_.get());
  const int cause = sqlite3_system_errno(database_.get());
  const bool no_room =
      (code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && (cause == ENOSPC || cause == EDQUOT);
  switch (no_room ? SQLITE_FULL : code) {
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(
          Format("Cannot write to the store {}: its disk is full. Free some space there; `shunter "
                 "gc` and `shunter jobs delete` can help.",
                 path_));
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
      return PermissionDenied("{} Grant write access, or set --state to a writable folder.", what);
    case SQLITE_BUSY:
      return Unavailable("{} End the other program that is writing to it.", what);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return Damage(sqlite3_errmsg(database_.get()));
    default:
      return Internal("{}", what);
  }
}

}  // namespace shunter::store
