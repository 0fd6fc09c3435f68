#pragma once

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <variant>

#include "base/status.h"

struct sqlite3;
struct sqlite3_stmt;

namespace shunter::store {

// One SQLite connection, for one thread at a time.
class Connection {
 public:
  struct Blob {
    std::string_view bytes;
  };
  using Parameter = std::variant<int64_t, std::string_view, Blob>;

  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}
    int64_t Integer(int column) const;
    std::string_view Bytes(int column) const;

   private:
    sqlite3_stmt* statement_;
  };
  // Returns false to skip the remaining rows.
  using RowVisitor = std::function<bool(const Row&)>;

  static StatusOr<std::unique_ptr<Connection>> Open(const std::string& path);

  // Runs one statement, which stays prepared. Values go in only as parameters.
  Status Run(const char* sql, std::initializer_list<Parameter> parameters = {},
             const RowVisitor& visit = nullptr);
  Status RunScript(const std::string& sql);
  // The first column of a statement's first row, or 0 if it has none.
  StatusOr<int64_t> Number(const char* sql, std::initializer_list<Parameter> parameters = {});
  bool InTransaction() const;
  // Without it, closing changes nothing in the database's file.
  void SetCheckpointOnClose(bool wanted);
  // DATA_LOSS, with what to do about it.
  Status Damage(std::string_view finding) const;

 private:
  Status Failure() const;

  std::string path_;
  std::shared_ptr<sqlite3> database_;
  std::map<std::string, std::shared_ptr<sqlite3_stmt>, std::less<>> statements_;
};

}  // namespace shunter::store
