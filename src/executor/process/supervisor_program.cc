#include "executor/process/supervisor_program.h"

#include <filesystem>

#include "base/file.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_supervisor_begin[], embedded_supervisor_end[],
    embedded_supervisor_sha256[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::executor {

StatusOr<std::string> UnpackSupervisorProgram(const std::string& folder) {
  const std::string_view program(embedded_supervisor_begin, embedded_supervisor_end);
  std::string path = Format("{}/{:.16}/shunter-supervisor", folder, embedded_supervisor_sha256);
  std::error_code missing;
  if (std::filesystem::file_size(path, missing) == program.size()) return path;
  RETURN_IF_ERROR(MakeFolders(ParentOf(path)));
  RETURN_IF_ERROR(ReplaceFile(path, program, Durability::kSurvivesPowerLoss, 0700));
  return path;
}

}  // namespace shunter::executor
