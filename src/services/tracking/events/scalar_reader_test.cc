#include "services/tracking/events/scalar_reader.h"

#include <random>

#include "base/testing.h"
#include "proto/event_file.pb.h"

namespace shunter::events {
namespace {

std::string RecordOf(int64_t step) {
  Event event;
  event.set_step(step);
  event.mutable_summary()->add_value()->set_simple_value(0.5);
  return FrameRecord(event.SerializeAsString());
}

class ScalarReaderTest : public testing::Test {
 protected:
  std::vector<int64_t> StepsAfterWriting(const std::string& bytes) {
    // As a new file each time, which is how one is written to gs://.
    Must(ReplaceFile(folder_ / "events.out.tfevents.1", bytes, Durability::kSurvivesProcess));
    std::vector<int64_t> steps;
    reader_.ReadNew([&](const Scalar& scalar) { steps.push_back(scalar.step); });
    return steps;
  }

 private:
  TemporaryFolder folder_;
  ScalarReader reader_{folder_.Path()};
};

TEST_F(ScalarReaderTest, GivesEachScalarOnceHoweverTheFileGrows) {
  std::string whole;
  std::vector<int64_t> expected;
  for (int64_t step = 1; step <= 200; ++step) whole += RecordOf(expected.emplace_back(step));
  std::mt19937 random(3);  // NOLINT(*-msc*, bugprone-random-generator-seed): to be repeatable.
  std::vector<int64_t> steps;
  for (size_t size = 0; size < whole.size();) {
    size += random() % 50;
    std::ranges::copy(StepsAfterWriting(whole.substr(0, size)), std::back_inserter(steps));
  }
  EXPECT_EQ(steps, expected);
}

TEST_F(ScalarReaderTest, PassesOverDamagedDataAndStopsAtADamagedLength) {
  std::string bad_data = RecordOf(2);
  bad_data[13] = 9;
  std::string bad_length = RecordOf(4);
  bad_length[7] = 0x7F;
  EXPECT_THAT(StepsAfterWriting(RecordOf(1) + bad_data + RecordOf(3) + bad_length + RecordOf(5)),
              ElementsAre(1, 3));
}

TEST_F(ScalarReaderTest, ReadsAFileThatWasBegunAgain) {
  EXPECT_THAT(StepsAfterWriting(RecordOf(1) + RecordOf(2)), ElementsAre(1, 2));
  EXPECT_THAT(StepsAfterWriting(RecordOf(7)), ElementsAre(7));
  EXPECT_THAT(StepsAfterWriting(RecordOf(8) + RecordOf(9)), ElementsAre(8, 9));
}

}  // namespace
}  // namespace shunter::events
