#include "node/supervisor/log_file.h"

#include "base/testing.h"
#include "node/supervisor/replica_status.h"

namespace shunter::supervisor {
namespace {

Strings TextsIn(const std::string& path) {
  Strings texts;
  Nanos last = 0;
  for (const std::string& line : Split(Must(ReadFile(path)), '\n')) {
    const std::optional<LogRecord> record = ParseLogRecord(line);
    if (!record) continue;
    EXPECT_GT(record->time, std::exchange(last, record->time));
    texts.emplace_back(record->text);
  }
  return texts;
}

// The program pauses after each piece.
Strings SplitWithPauses(const Strings& pieces, const Strings& secrets = {}) {
  const TemporaryFolder folder;
  LogWriter log = Must(LogWriter::Open(folder / "log"));
  log.Mask(secrets);
  LineSplitter lines(LogStream::kStdout, &log);
  for (const std::string& piece : pieces) {
    lines.Feed(piece);
    lines.EmitBar();
  }
  Must(log.Flush());
  return TextsIn(folder / "log");
}

Strings SplitInPieces(std::string_view output, size_t piece) {
  const TemporaryFolder folder;
  LogWriter log = Must(LogWriter::Open(folder / "log"));
  LineSplitter lines(LogStream::kStdout, &log);
  for (size_t at = 0; at < output.size(); at += piece) lines.Feed(output.substr(at, piece));
  lines.Finish();
  Must(log.Flush());
  return TextsIn(folder / "log");
}

TEST(LineSplitterTest, GivesTheSameLinesHoweverTheOutputArrives) {
  for (size_t piece = 1; piece < 30; ++piece) {
    EXPECT_THAT(SplitInPieces("a\n\nb\r\n\r1%\r2%\r\nlast", piece),
                ElementsAre("a", "", "b", "1%", "2%", "last"));
  }
}

TEST(LineSplitterTest, LogsABarWhenItPausesAndOnlyOnce) {
  EXPECT_THAT(SplitWithPauses({"\r1%", "\r2%", "\b\b\r3%"}), ElementsAre("1%", "2%", "3%"));
  EXPECT_THAT(SplitWithPauses({"\r1%", "\n", "no bar"}), ElementsAre("1%"));
  EXPECT_THAT(SplitWithPauses({"\rsaving", " done\n"}), ElementsAre("saving", "saving done"));
}

TEST(LineSplitterTest, HoldsBackABarThatMayBeCutInASecretOrByABuffer) {
  EXPECT_THAT(SplitWithPauses({"\rkey hun", "ter2 1%"}, {"hunter2"}), ElementsAre("key **** 1%"));
  const std::string full = std::string(4087, ' ') + "loss=0.5";
  EXPECT_THAT(SplitWithPauses({"\r" + full, "3"}), ElementsAre(full + "3"));
}

TEST(LineSplitterTest, SplitsALongLineBetweenCharactersAndLosesNothing) {
  std::string output;
  while (output.size() < 2 * kLongestLogLine) output += "✓";
  const Strings lines = SplitInPieces(output, 65536);
  EXPECT_EQ(lines.size(), 3);
  EXPECT_TRUE(std::ranges::all_of(lines, IsUtf8));
  EXPECT_TRUE(Join(lines, "") == output);
}

TEST(LogWriterTest, GoesOnAfterATornRecordWithLaterTimes) {
  const TemporaryFolder folder;
  Must(WriteFile(folder / "log",
                 "9000000000000000001 o from the future\n9000000000000000003 o tor"));
  Must(Must(LogWriter::Open(folder / "log")).Write(LogStream::kInfo, "next"));
  EXPECT_THAT(TextsIn(folder / "log"), ElementsAre("from the future", "tor", "next"));
}

TEST(MaskTest, OverwritingKeepsTheSizeAndTheTimesOfRecords) {
  const TemporaryFolder folder;
  Must(AddMask(folder / "masks", "9000\n"));
  std::string records = "9000000000000000001 o pin 9000\n9000000000000000003 o 9000 tor";
  OverwriteSecrets(WithMasksIn(folder / "masks", {}), records);
  EXPECT_EQ(records, "9000000000000000001 o pin ****\n9000000000000000003 o **** tor");
}

TEST(ReplicaStatusTest, TheLastWholeLineCounts) {
  const TemporaryFolder folder;
  const std::string path = folder / "status";
  EXPECT_EQ(Must(ReadStatus(path)).phase, ReplicaStatus::Phase::kPending);
  Must(AppendStatus(path, {.phase = ReplicaStatus::Phase::kRunning, .start_time = 5}));
  Must(WriteFile(path, Must(ReadFile(path)) + R"({"end_time":9,"exit":{"code":1})"));
  EXPECT_EQ(Must(ReadStatus(path)).start_time, 5);
  Must(AppendStatus(path, {.phase = ReplicaStatus::Phase::kEnded, .exit = {.code = 3}}));
  EXPECT_EQ(Must(ReadStatus(path)).exit.code, 3);
}

}  // namespace
}  // namespace shunter::supervisor
