#include "services/jobs/pip_preamble.h"

#include "base/testing.h"

namespace shunter::jobs {
namespace {

// In these scripts, ENSURE and PIP stand for the compiler's words.
std::optional<PipPreamble> PreambleIn(std::string script) {
  script =
      ReplaceAll(script, "PIP", "python3 -m pip install --quiet     --no-warn-script-location");
  script = ReplaceAll(script, "ENSURE", R"sh(
if ! [ -x "$(command -v pip)" ]; then
    python3 -m ensurepip || python3 -m ensurepip --user || apt-get install python3-pip
fi

PIP_DISABLE_PIP_VERSION_CHECK=1)sh");
  return PipPreamble::Of({"sh", "-c", script, "python3", "main.py"});
}

TEST(PipPreambleTest, ReadsWhatEachCompilerWrites) {
  const std::vector<std::pair<std::string, std::vector<Strings>>> cases = {
      {R"(ENSURE PIP 'kfp==2.0.1' && "$0" "$@")", {{"kfp==2.0.1"}}},
      {"ENSURE PIP 'a>=1,<2'  &&  PIP 'kfp==2.9' '--no-deps' 'b; python_version<\"3.9\"' && "
       "\"$0\" \"$@\"\n",
       {{"a>=1,<2"}, {"kfp==2.9", "--no-deps", "b; python_version<\"3.9\""}}},
      {R"(ENSURE PIP --index-url https://a:b@c/simple --trusted-host c "d; os_name=='posix'" && "$0" "$@")",
       {{"--index-url", "https://a:b@c/simple", "--trusted-host", "c", "d; os_name=='posix'"}}},
      {R"((PIP 'a' || PIP 'a' --user) && "$0" "$@")", {{"a"}}},
  };
  for (const auto& [script, installs] : cases) {
    SCOPED_TRACE(script);
    const PipPreamble preamble = Must(PreambleIn(script));
    EXPECT_EQ(preamble.installs, installs);
    EXPECT_THAT(preamble.command, ElementsAre("python3", "main.py"));
  }
}

TEST(PipPreambleTest, LeavesAnyOtherScriptToTheShell) {
  for (const char* script : {
           R"(PIP 'a')",
           R"(PIP 'a' && echo done && "$0" "$@")",
           R"(PIP 'a' && "$0" "$@" && echo done)",
           R"(cd /src && PIP 'a' && "$0" "$@")",
           R"(PIP --index-url https://$TOKEN@c/simple 'a' && "$0" "$@")",
           R"(PIP "$PACKAGE" && "$0" "$@")",
           R"(PIP 'a''b' && "$0" "$@")",
           R"(PIP a>=1 && "$0" "$@")",
           R"(PIP './wheel' && "$0" "$@")",
           R"((PIP 'a' || PIP 'b' --user) && "$0" "$@")",
       })
    EXPECT_FALSE(PreambleIn(script)) << script;
}

}  // namespace
}  // namespace shunter::jobs
