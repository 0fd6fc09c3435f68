#include "client/launcher/search_space.h"

#include <unistd.h>

#include "api/spec/dna_spec.h"
#include "api/spec/document.h"
#include "api/spec/source_text.h"
#include "base/file.h"
#include "base/process.h"
#include "client/launcher/embedded_files.h"

namespace shunter::launcher {
namespace {

constexpr int kMistakeStatus = 2;

StatusOr<std::string> FromFile(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path, spec::kLargestDocument));
  spec::Diagnostics faults;
  std::optional<std::string> text = spec::DecodeSource(bytes, faults);
  if (!text) return InvalidArgument("{}", spec::Describe(faults.back(), path));
  return *std::move(text);
}

StatusOr<std::string> FromPython(const std::string& name, const std::string& code) {
  const size_t dot = name.find_last_of(".:");
  if (dot == std::string::npos || dot == 0 || name.ends_with(".py") || Contains(name, "/"))
    return InvalidArgument("Write MODULE.FUNCTION, as in spaces.small_net, or name a .json file.");
  Strings command = {"python3",
                     "-B",
                     "-c",
                     std::string(EmbeddedFile("shunter_space.py")),
                     name.substr(0, dot),
                     name.substr(dot + 1),
                     AbsolutePath(".")};
  if (const std::string folder = AbsolutePath(IsFolder(code) ? code : ParentOf(code));
      folder != command.back())
    command.push_back(folder);
  ASSIGN_OR_RETURN(Pipe answer, MakePipe());
  // Standard output is for results, and the module may print.
  ASSIGN_OR_RETURN(
      const pid_t pid,
      Spawn({.command = command, .fds = {-1, STDERR_FILENO, STDERR_FILENO, answer.write.Get()}}));
  answer.write.Close();
  StatusOr<std::string> text = ReadToEnd(answer.read.Get());
  const int status = WaitForExit(pid);
  if (!text.ok() || (status == 0 && !text->empty())) return text;
  if (status == kMistakeStatus && !text->empty()) return InvalidArgument("{}", *text);
  return InvalidArgument("Python ended with status {} and no space; its own words are above.",
                         status);
}

}  // namespace

StatusOr<std::string> ExportSearchSpace(const std::string& name, const std::string& code) {
  StatusOr<std::string> json =
      ToLower(name).ends_with(".json") ? FromFile(name) : FromPython(name, code);
  if (!json.ok())
    return InvalidArgument("Cannot read the space {}. {}", Quoted(name), MessageOf(json.status()));
  if (const Status read = spec::ReadDnaSpec(*json).status(); !read.ok())
    return InvalidArgument("The space {} {}", Quoted(name), MessageOf(read));
  return json;
}

}  // namespace shunter::launcher
