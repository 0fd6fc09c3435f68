#include "node/serving/row_reader.h"

namespace shunter::serving {
namespace {

constexpr size_t kMaxLinesOfRecord = 10'000;

Status TooLargeRow() { return InvalidArgument("It is over {} MiB.", kLargestRow >> 20U); }

// Reads one CSV record, a line at a time.
class CsvParser {
 public:
  Status Feed(std::string_view line) {
    if (IsInQuotes()) cells_.back().text += '\n';
    for (const char c : line) RETURN_IF_ERROR(Take(c));
    return OkStatus();
  }

  bool IsInQuotes() const { return state_ == State::kInQuotes; }
  std::vector<CsvCell>& Cells() { return cells_; }

 private:
  enum class State : uint8_t { kPlain, kInQuotes, kAfterQuote };

  Status Take(char c) {
    CsvCell& cell = cells_.back();
    if (state_ == State::kInQuotes) {
      if (c == '"') state_ = State::kAfterQuote;
      if (c != '"') cell.text += c;
    } else if (c == ',') {
      cells_.emplace_back();
      state_ = State::kPlain;
    } else if (c == '"' && state_ == State::kAfterQuote) {
      cell.text += c;
      state_ = State::kInQuotes;
    } else if (c == '"' && Trim(cell.text).empty()) {
      cell = {.is_quoted = true};
      state_ = State::kInQuotes;
    } else if (state_ == State::kPlain) {
      cell.text += c;
    } else if (c != ' ') {
      return InvalidArgument(
          "Cell {} goes on after its closing quote. Separate cells with commas, and double a quote "
          "that is a part of one.",
          cells_.size());
    }
    return OkStatus();
  }

  State state_ = State::kPlain;
  std::vector<CsvCell> cells_ = {CsvCell()};
};

bool IsBlankRecord(const Row& row) {
  return row.error.ok() && std::ranges::all_of(row.cells, [](const CsvCell& cell) {
           return !cell.is_quoted && Trim(cell.text).empty();
         });
}

}  // namespace

std::optional<Row> RowReader::Next() {
  if (has_ended_) return std::nullopt;
  if (std::optional<Row> row = NextOfFormat()) return row;
  has_ended_ = true;
  if (stream_.Failure().ok()) return std::nullopt;
  return EndWith(
      DataLoss("The file cannot be read from here on. {}", MessageOf(stream_.Failure())));
}

std::optional<Row> RowReader::NextOfFormat() {
  if (format_ == InputFormat::kTfRecord) return NextTfRecord();
  if (count_ == 0 && (stream_.Peek(2) == "\xFF\xFE" || stream_.Peek(2) == "\xFE\xFF"))
    return EndWith(InvalidArgument("The file is in UTF-16. Save it as UTF-8."));
  return format_ == InputFormat::kCsv ? NextCsvRow() : NextFilledLine();
}

Row RowReader::EndWith(Status error) {
  has_ended_ = true;
  return {.number = count_ + 1, .error = std::move(error)};
}

std::optional<Row> RowReader::NextLine() {
  if (!unread_.empty()) {
    Row line = std::move(unread_.front());
    unread_.pop_front();
    return line;
  }
  // Files that were joined have such marks in their middle.
  while (stream_.Peek(3) == "\xEF\xBB\xBF") stream_.Skip(3);
  std::optional<InputStream::Line> line = stream_.NextLine();
  if (!line) return std::nullopt;
  Row row{.number = ++count_, .text = std::move(line->text)};
  if (line->is_too_long) {
    row.error = TooLargeRow();
  } else if (!IsUtf8(row.text)) {
    row.error = InvalidArgument("It is not in UTF-8. Save the file as UTF-8.");
  }
  return row;
}

std::optional<Row> RowReader::NextFilledLine() {
  std::optional<Row> line = NextLine();
  while (line && line->error.ok() && Trim(line->text).empty()) line = NextLine();
  return line;
}

// A quote that is never closed would swallow the rows after it. So if a record of several lines is
// wrong, only its first line is blamed, and the others are read again.
std::optional<Row> RowReader::NextCsvRecord() {
  std::optional<Row> row = NextFilledLine();
  if (!row) return std::nullopt;
  CsvParser parser;
  Status form = parser.Feed(row->text);
  std::vector<Row> more;
  size_t size = row->text.size();
  Status content = row->error;
  while (form.ok() && parser.IsInQuotes() && size <= kLargestRow &&
         more.size() < kMaxLinesOfRecord) {
    std::optional<Row> line = NextLine();
    if (!line) break;
    form = parser.Feed(line->text);
    content.Update(line->error);
    size += line->text.size();
    more.push_back(*std::move(line));
  }
  if (form.ok() && !columns_.empty()) form = FitToHeader(parser.Cells());
  if (parser.IsInQuotes() || (!form.ok() && !more.empty())) {
    form = InvalidArgument("It opens a quote that is not closed.");
    unread_.insert(unread_.begin(), std::move_iterator(more.begin()),
                   std::move_iterator(more.end()));
  }
  row->error = form.ok() ? content : form;
  row->cells = std::move(parser.Cells());
  return row;
}

// A spreadsheet may end every line in commas. Those cells are dropped, unless they hold something.
Status RowReader::FitToHeader(std::vector<CsvCell>& cells) const {
  if (cells.size() == header_width_) {
    while (cells.size() > columns_.size() && cells.back().text.empty()) cells.pop_back();
  }
  if (cells.size() == columns_.size()) return OkStatus();
  return InvalidArgument("It has {}, and the header has {}.", Counted(std::ssize(cells), "cell"),
                         columns_.size());
}

std::optional<Row> RowReader::NextCsvRow() {
  std::optional<Row> row = NextCsvRecord();
  // A spreadsheet writes its empty rows as commas.
  while (row && IsBlankRecord(*row)) row = NextCsvRecord();
  if (!row || !columns_.empty()) return row;
  if (row->cells.size() == 1 && row->text.find_first_of(";\t|") != std::string::npos)
    row->error = InvalidArgument("Its cells are not separated by commas. Save it with commas.");
  if (!row->error.ok()) {
    has_ended_ = true;
    row->error = InvalidArgument("The file's header is wrong. {}", MessageOf(row->error));
    return row;
  }
  for (const CsvCell& cell : row->cells)
    columns_.emplace_back(cell.is_quoted ? std::string_view(cell.text) : Trim(cell.text));
  header_width_ = columns_.size();
  while (columns_.size() > 1 && columns_.back().empty()) columns_.pop_back();
  return NextCsvRow();
}

std::optional<Row> RowReader::NextTfRecord() {
  if (stream_.Peek(1).empty()) return std::nullopt;
  Row row{.number = ++count_};
  const std::optional<uint64_t> length = RecordLengthIn(stream_.Peek(kRecordHeadSize));
  if (length && *length <= kLargestRow) {
    const size_t size = kRecordHeadSize + *length + sizeof(uint32_t);
    const std::string_view record = stream_.Peek(size);
    if (record.size() == size && HasRightChecksum(record.substr(kRecordHeadSize))) {
      row.text = record.substr(kRecordHeadSize, *length);
      stream_.Skip(size);
      return row;
    }
  }
  row.error = length > kLargestRow
                  ? TooLargeRow()
                  : InvalidArgument("It is damaged or cut short, or the file is no TFRecord file.");
  // The next record is known by the checksum of its length.
  do {
    stream_.Skip(1);
  } while (!stream_.Peek(1).empty() && !RecordLengthIn(stream_.Peek(kRecordHeadSize)));
  return row;
}

}  // namespace shunter::serving
