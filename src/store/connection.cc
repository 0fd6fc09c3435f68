#include "store/connection.h"

#include <sqlite3.h>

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

}  // namespace

int64_t Connection::Row::Integer(int column) const {
  return sqlite3_column_int64(statement_, column);
}

std::string_view Connection::Row::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<size_t>(sqlite3_column_bytes(statement_, column))};
}

StatusOr<std::unique_ptr<Connection>> Connection::Open(const std::string& path) {
  auto connection = std::make_unique<Connection>();
  connection->path_ = path;
  sqlite3* database = nullptr;
  const int result =
      sqlite3_open_v2(path.c_str(), &database,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection->database_ = {database, sqlite3_close_v2};
  if (result != SQLITE_OK) return connection->Failure();
  sqlite3_busy_timeout(database, 10'000);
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
  int index = 0;
  for (const Parameter& parameter : parameters) Bind(statement, ++index, parameter);
  int result = sqlite3_step(statement);
  while (result == SQLITE_ROW && (!visit || visit(Row(statement))))
    result = sqlite3_step(statement);
  Status status = result == SQLITE_ROW || result == SQLITE_DONE ? OkStatus() : Failure();
  sqlite3_reset(statement);
  return status;
}

Status Connection::RunScript(const std::string& sql) {
  const int result = sqlite3_exec(database_.get(), sql.c_str(), nullptr, nullptr, nullptr);
  return result == SQLITE_OK ? OkStatus() : Failure();
}

bool Connection::InTransaction() const { return sqlite3_get_autocommit(database_.get()) == 0; }

Status Connection::Failure() const {
  const std::string what =
      Format("Cannot use the store {}: {}.", path_, sqlite3_errmsg(database_.get()));
  switch (sqlite3_errcode(database_.get())) {
    case SQLITE_FULL:
      return absl::ResourceExhaustedError(what + " Free some space on that disk.");
    case SQLITE_CANTOPEN:
    case SQLITE_READONLY:
      return PermissionDenied("{} Grant write access, or set --state to a writable folder.", what);
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return DataLoss("{} Restore it from a copy, or move it aside to start afresh.", what);
    default:
      return Internal("{}", what);
  }
}

}  // namespace shunter::store
