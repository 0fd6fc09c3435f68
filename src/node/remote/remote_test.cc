#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>

#include "base/encoding.h"
#include "base/testing.h"
#include "node/remote/bucket_mount.h"
#include "node/remote/sent_file.h"

namespace shunter::remote {
namespace {

// What the service does with a piece, on a string.
int64_t Apply(const Piece& piece, std::string& copy) {
  const std::string data = Base64Decode(piece.data).value_or("");
  if (piece.replaces) copy = data;
  const int64_t known = std::ssize(copy) - piece.offset;
  if (known >= 0 && known < std::ssize(data)) copy += data.substr(known);
  return std::ssize(copy);
}

TEST(SentFileTest, TheCopyComesToEqualTheFileWhateverIsLostOnTheWay) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    const TemporaryFolder folder;
    const std::string path = folder.Path() + "/file";
    SentFile file("file", path, 0);
    std::string content;
    std::string copy;
    const auto send = [&](bool arrives, bool is_confirmed) {
      size_t budget = 1 + (random() % 200);
      const Piece piece = file.Next(budget);
      if (!arrives) return false;
      const int64_t size = Apply(piece, copy);
      return is_confirmed && file.Confirm(size) && file.IsCaughtUp();
    };
    for (int step = 0; step < 100; ++step) {
      if (random() % 20 == 0) content.clear();
      for (auto lines = 1 + (random() % 9); lines > 0; --lines) content += Format("{}\n", random());
      Must(RemoveTree(path));
      Must(WriteFile(path, content));
      // The service's machine loses its power, and with it the end of the file.
      if (random() % 30 == 0) copy.resize(copy.size() / 2);
      send(random() % 4 != 0, random() % 4 != 0);
    }
    while (!send(true, true)) continue;
    ASSERT_EQ(copy, content) << "seed " << seed;
  }
}

TEST(SentFileTest, ItAppendsToWhatEarlierAttemptsWroteAndFollowsNoLink) {
  const TemporaryFolder folder;
  const std::string path = folder.Path() + "/file";
  ASSERT_TRUE(WriteFile(path, "new\n").ok());
  ASSERT_EQ(symlink(path.c_str(), (path + ".link").c_str()), 0);
  size_t budget = 100;
  std::string copy = "old\n";
  Apply(SentFile("file", path, 4).Next(budget), copy);
  EXPECT_EQ(copy, "old\nnew\n");
  EXPECT_EQ(SentFile("link", path + ".link", 0).Next(budget).data, "");
}

TEST(GcsfuseLogTest, OnlyAFailedUploadIsALoss) {
  const auto check = [](const std::string& message) {
    return CheckGcsfuseLog("not JSON\n" + DumpJson({{"message", message}}) + "\n");
  };
  EXPECT_THAT(MessageOf(check("FlushFile: input/output error, \"model\"")),
              testing::HasSubstr("\"model\""));
  EXPECT_TRUE(check("FlushFile: stale file handle, the file was modified").ok());
  EXPECT_TRUE(check("ReadDir: operation not supported").ok());
}

}  // namespace
}  // namespace shunter::remote
