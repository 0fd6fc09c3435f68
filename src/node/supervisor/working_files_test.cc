#include "node/supervisor/working_files.h"

#include <filesystem>

#include "base/short_path.h"
#include "base/testing.h"

namespace shunter::supervisor {
namespace {

void Put(const std::string& path, std::string_view text) {
  Must(MakeFolders(ParentOf(path)));
  Must(WriteFile(path, text));
}

class WorkingFilesTest : public testing::Test {
 protected:
  WorkingFilesPlan PlanOf(std::string attempt) const {
    return {.attempt = std::move(attempt), .own_folder = own, .folder = own, .kept_folder = kept};
  }

  static std::string Finish(WorkingFiles& files) {
    std::string warning;
    Must(files.Finish(warning));
    return warning;
  }

  TemporaryFolder folder;
  const std::string own = folder / "work/replica";
  const std::string kept = folder / "output/replica";
};

TEST_F(WorkingFilesTest, ALaterAttemptFindsTheFilesAndItsDeletionsCount) {
  WorkingFiles first(PlanOf("a1"));
  Must(first.Restore());
  Put(own + "/step-1/weights", "one");
  std::filesystem::create_symlink("step-1", own + "/latest");
  ASSERT_EQ(mkfifo((own + "/pipe").c_str(), 0600), 0);
  EXPECT_EQ(Finish(first), "");
  EXPECT_THAT(Must(ListFolder(folder / "work")), IsEmpty());

  WorkingFiles second(PlanOf("a2"));
  Must(second.Restore());
  EXPECT_EQ(Must(ReadFile(own + "/latest/weights")), "one");
  Put(own + "/step-2/weights", "two");
  Must(RemoveTree(own + "/step-1"));
  Put(kept + "/uploaded", "by the user");
  Finish(second);
  EXPECT_THAT(Must(ListFolder(kept)), ElementsAre("latest", "step-2", "uploaded"));
}

TEST_F(WorkingFilesTest, AReplicaThatWritesNothingLeavesNothing) {
  WorkingFiles files(PlanOf("a1"));
  Must(files.Restore());
  Put(own + "/__pycache__/train.pyc", "");
  Finish(files);
  EXPECT_FALSE(Exists(folder / "output"));
}

TEST_F(WorkingFilesTest, OfAnImagesFolderOnlyWhatTheReplicaChangedIsKept) {
  WorkingFilesPlan plan = PlanOf("a1");
  plan.folder = plan.home_folder = folder / "image";
  plan.skipped = {plan.folder + "/mount"};
  Put(plan.folder + "/same", "");
  Put(plan.folder + "/changed", "");
  struct stat info{};
  ASSERT_EQ(stat((plan.folder + "/changed").c_str(), &info), 0);
  plan.start_time = NanosOf(info.st_ctim) + 1;
  SleepFor(20 * kMillisecond);  // Files' times move in ticks.

  WorkingFiles files(plan);
  Must(files.Restore());
  for (const char* name : {"/changed", "/new", "/mount/data", "/.netrc"})
    Put(plan.folder + name, "x");
  Finish(files);
  EXPECT_THAT(Must(ListFolder(kept)), ElementsAre("changed", "new"));
}

TEST_F(WorkingFilesTest, FilesStayWhereTheyAreIfTheOutputCannotTakeThem) {
  WorkingFiles files(PlanOf("a1"));
  Must(files.Restore());
  Put(own + "/model", "weights");
  Put(folder / "output", "a file in the way");
  EXPECT_THAT(Finish(files), HasSubstr("its files are in " + own));
  EXPECT_EQ(Must(ReadFile(own + "/model")), "weights");
}

TEST_F(WorkingFilesTest, AReplicaThatWasGivenUpLeavesItsSuccessorAlone) {
  WorkingFiles lost(PlanOf("a1"));
  Must(lost.Restore());
  Put(own + "/model", "first");
  Must(SaveAbandonedFiles(folder / "work", folder / "output"));
  EXPECT_EQ(Must(ReadFile(kept + "/model")), "first");

  WorkingFiles successor(PlanOf("a2"));
  Must(successor.Restore());
  Finish(lost);
  EXPECT_EQ(Must(ReadFile(own + "/model")), "first");
}

TEST_F(WorkingFilesTest, PathsOfAnyLengthAreKeptAndCleared) {
  WorkingFiles files(PlanOf("a1"));
  Must(files.Restore());
  std::string deep;
  while (deep.size() < 9000) {
    deep += "/" + std::string(200, 'd');
    Must(MakeFolders(ShortPath(own + deep).Path()));
  }
  Must(WriteFile(ShortPath(own + deep + "/model").Path(), "weights"));
  EXPECT_EQ(Finish(files), "");
  EXPECT_EQ(Must(ReadFile(ShortPath(kept + deep + "/model").Path())), "weights");
  EXPECT_FALSE(Exists(own));
}

TEST_F(WorkingFilesTest, AFileThatIsBeingRewrittenDoesNotReplaceItsWholeCopy) {
  Put(own + "/last.pt", "a whole checkpoint");
  Put(own + "/log", "one");
  FileStamps copied;
  Must(CopyFolder({.from = own, .to = kept, .live = true}, copied));
  Put(own + "/last.pt", "a half");
  Put(own + "/log", "one two");
  Must(CopyFolder({.from = own, .to = kept, .live = true}, copied));
  EXPECT_EQ(Must(ReadFile(kept + "/last.pt")), "a whole checkpoint");
  EXPECT_EQ(Must(ReadFile(kept + "/log")), "one two");
}

}  // namespace
}  // namespace shunter::supervisor
