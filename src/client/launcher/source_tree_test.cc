#include "client/launcher/source_tree.h"

#include "base/testing.h"
#include "client/launcher/requirements.h"

namespace shunter::launcher {
namespace {

TEST(SourceTreeTest, TheLastRuleThatMatchesDecidesAndADeeperFileComesLater) {
  const TemporaryFolder folder;
  const StringMap files = {{".gitignore", "*.log\n!keep.log\n/top.txt\nbuild/\n"},
                           {"sub/.gitignore", "!sub.log\n"}};
  Must(MakeFolders(folder / "sub/build"));
  for (const char* name : {".gitignore", "a.log", "keep.log", "top.txt", "sub/.gitignore",
                           "sub/sub.log", "sub/top.txt", "sub/build/x.py"})
    Must(WriteFile(folder / name, Lookup(files, name)));
  Strings warnings;
  Strings names;
  for (const Member& member : Must(CollectFiles(folder.Path(), Reach::kProject, warnings))) {
    if (!member.name.ends_with(".gitignore")) names.push_back(member.name);
  }
  EXPECT_THAT(names, ElementsAre("keep.log", "sub/sub.log", "sub/top.txt"));
}

TEST(RequirementsTest, ACommaBeforeAVersionStaysInItsSpecifier) {
  Requirements requirements;
  Must(requirements.AddList("torch>=2,<3,tqdm"));
  EXPECT_THAT(requirements.specifiers, ElementsAre("torch>=2,<3", "tqdm"));
}

}  // namespace
}  // namespace shunter::launcher
