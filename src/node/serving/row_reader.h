#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "node/serving/input_stream.h"
#include "node/serving/plan.h"

namespace shunter::serving {

struct CsvCell {
  std::string text;
  bool is_quoted = false;
};

// One line or record of an input file, not yet looked into.
struct Row {
  // Of its first line, or of the record. From 1.
  int64_t number = 0;
  std::string text;
  std::vector<CsvCell> cells;
  // Why it could not be read, if it could not.
  Status error;
};

// Cuts a file into rows. A bad row costs no other, and what is wrong with the whole file, or with
// all the rest of it, comes as one last bad row.
class RowReader {
 public:
  RowReader(InputStream stream, InputFormat format) : stream_(std::move(stream)), format_(format) {}

  std::optional<Row> Next();
  // The names in a CSV file's header, once a row has come.
  const Strings& Columns() const { return columns_; }

 private:
  std::optional<Row> NextOfFormat();
  std::optional<Row> NextLine();
  std::optional<Row> NextFilledLine();
  std::optional<Row> NextCsvRecord();
  std::optional<Row> NextCsvRow();
  std::optional<Row> NextTfRecord();
  Status FitToHeader(std::vector<CsvCell>& cells) const;
  Row EndWith(Status error);

  InputStream stream_;
  InputFormat format_;
  int64_t count_ = 0;
  bool has_ended_ = false;
  Strings columns_;
  // With the columns at its end that have no name.
  size_t header_width_ = 0;
  // Lines that were read as a part of a CSV record which turned out to be none.
  std::deque<Row> unread_;
};

}  // namespace shunter::serving
