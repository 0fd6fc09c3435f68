#include "client/launcher/tool_output.h"

#include "base/process.h"
#include "client/launcher/inputs.h"

namespace shunter::launcher {

StatusOr<std::string> OutputOf(const Strings& command, const std::string& folder) {
  constexpr size_t kLongestError = 4000;
  if (!FindProgram(command[0], GetEnv("PATH"))) return NotFound("{} is not on PATH.", command[0]);
  ASSIGN_OR_RETURN(Pipe output, MakePipe());
  ASSIGN_OR_RETURN(const Fd errors, ScratchFile());
  ASSIGN_OR_RETURN(const pid_t pid, Spawn({.command = command,
                                           .fds = {-1, output.write.Get(), errors.Get()},
                                           .working_folder = folder}));
  output.write.Close();
  StatusOr<std::string> text = ReadToEnd(output.read.Get());
  if (WaitForExit(pid) == 0) return text;
  ASSIGN_OR_RETURN(const std::string said, ReadAt(errors.Get(), 0, kLongestError));
  return FailedPrecondition("{}", Trim(said));
}

}  // namespace shunter::launcher
