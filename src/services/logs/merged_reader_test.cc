#include "services/logs/merged_reader.h"

#include <random>

#include "base/testing.h"
#include "services/logs/job_logs.h"

namespace shunter::logs {
namespace {

std::string Record(Nanos time, std::string_view text) {
  return Format("{:019} o {}\n", time, text);
}

TEST(MergedReaderTest, ReadsFromAnyTimeInEitherDirection) {
  std::mt19937 random(3);
  const TemporaryFolder folder;
  constexpr Nanos kRecords = 300;
  Strings contents(3);
  for (Nanos time = 0; time < kRecords; ++time) {
    contents[random() % 3] +=
        Record(time, std::string(random() % 20 == 0 ? 9000 : random() % 40, 'x'));
  }
  for (size_t i = 0; i < contents.size(); ++i)
    Must(WriteFile(folder / std::to_string(i), contents[i] + "0000000000000000999 o unfinis"));

  for (Nanos from = 0; from <= kRecords; from += 25) {
    for (const Direction direction : {Direction::kForward, Direction::kBackward}) {
      std::vector<std::unique_ptr<RecordReader>> files;
      for (const char* name : {"0", "1", "2"}) {
        files.push_back(std::make_unique<FileReader>(folder / name, direction,
                                                     Must(OffsetOfTime(folder / name, from))));
      }
      MergedReader reader(std::move(files), direction);
      const bool forward = direction == Direction::kForward;
      Nanos next = from;
      while (const auto line = Must(reader.Next()))
        ASSERT_EQ(line->record.time, forward ? next++ : --next);
      EXPECT_EQ(next, forward ? kRecords : 0);
    }
  }
}

Strings TextsAfter(const TemporaryFolder& folder, Cursor& cursor) {
  Strings texts;
  Must(Scan(
      folder.Path(), Must(FilesIn(folder.Path())), Direction::kForward, cursor,
      [&](const auto&, const auto& record) { return !texts.emplace_back(record.text).empty(); }));
  return texts;
}

TEST(JobLogsTest, ACursorMissesNoLineEvenOneWithAnEarlierTime) {
  const TemporaryFolder folder;
  Must(WriteFile(folder / "j1-1.a.log", Record(5, "one")));
  Cursor cursor;
  EXPECT_THAT(TextsAfter(folder, cursor), ElementsAre("one"));
  Must(WriteFile(folder / "j1-1.b.log", Record(2, "late")));
  EXPECT_THAT(TextsAfter(folder, cursor), ElementsAre("late"));
}

TEST(JobLogsTest, TheLastOutputHasTheLinesOfAnEntry) {
  const TemporaryFolder folder;
  Must(WriteFile(folder / "log",
                 Record(1, R"({"message": "a\nb\nc", "logging.googleapis.com/trace": ""})")));
  EXPECT_THAT(LastOutput(folder / "log", 9, 99), ElementsAre("INFO: a", "b", "c"));
  EXPECT_THAT(LastOutput(folder / "log", 2, 99), ElementsAre("b", "c"));
}

TEST(JobLogsTest, AStepThatIsRepeatedIsToldOnce) {
  const TemporaryFolder folder;
  for (const char* text : {"first", "first", "second"})
    Must(AppendServiceLines(folder.Path(), {{.text = text}}));
  Cursor cursor;
  EXPECT_THAT(TextsAfter(folder, cursor), ElementsAre("first", "second"));
}

}  // namespace
}  // namespace shunter::logs
