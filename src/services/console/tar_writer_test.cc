#include "services/console/tar_writer.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

namespace shunter::console {
namespace {

struct Recorder final : http::Stream {
  bool IsTls() const override { return false; }
  StatusOr<size_t> Read(std::span<char> /*buffer*/) override { return 0; }
  Status Write(std::string_view bytes) override {
    sent += bytes;
    return answer;
  }

  std::string sent;
  Status answer;
};

TEST(TarWriter, AnUnfinishedFileIsNotFilledUp) {
  Recorder connection;
  {
    TarWriter tar(&connection);
    ASSERT_TRUE(tar.Begin("weights", int64_t{1} << 34U, 0).ok());
    ASSERT_TRUE(tar.Write("the start").ok());
  }
  EXPECT_THAT(connection.sent, testing::EndsWith("the start\r\n"));
}

TEST(TarWriter, TheConnectionsErrorIsTheResult) {
  Recorder connection;
  TarWriter tar(&connection);
  ASSERT_TRUE(tar.Begin("weights", 2, 0).ok());
  connection.answer = Unavailable("The browser has left.");
  EXPECT_EQ(tar.Write("a"), connection.answer);
  EXPECT_EQ(tar.Finish(), connection.answer);
}

}  // namespace
}  // namespace shunter::console
