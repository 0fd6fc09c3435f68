#include "fuzz/targets.h"

#include <csignal>

#include "base/testing.h"

namespace shunter::fuzz {
namespace {

// A target aborts on a fault. The tests run in the top folder of the source.
TEST(FuzzTargets, EachHasInputsAndPassesThem) {
  const auto before = std::signal(SIGPIPE, SIG_IGN);
  const std::string root = "tests/data/fuzz";
  Strings names;
  for (const Target& target : Targets()) {
    names.emplace_back(target.name);
    const std::string folder = Format("{}/{}", root, target.name);
    const Strings files = Must(ListFolder(folder));
    EXPECT_FALSE(files.empty()) << folder;
    for (const std::string& file : files) target.run(Must(ReadFile(Format("{}/{}", folder, file))));
  }
  EXPECT_EQ(Must(ListFolder(root)), names);
  std::signal(SIGPIPE, before);
}

}  // namespace
}  // namespace shunter::fuzz
