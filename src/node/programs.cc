#include "node/programs.h"

#include <array>
#include <filesystem>

#include "base/file.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
#define SHUNTER_EMBEDDED(name) extern "C" const char name##_begin[], name##_end[], name##_sha256[]
SHUNTER_EMBEDDED(embedded_supervisor);
SHUNTER_EMBEDDED(embedded_bootstrap);
SHUNTER_EMBEDDED(embedded_reducer);
SHUNTER_EMBEDDED(embedded_library);
SHUNTER_EMBEDDED(embedded_header);
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::node {
namespace {

struct EmbeddedFile {
  std::string_view name;
  std::string_view content;
  mode_t mode = 0755;
};

std::array<EmbeddedFile, 4> ReductionFiles() {
  const std::string_view library(embedded_library_begin, embedded_library_end);
  return {{{.name = kReducerFile, .content = {embedded_reducer_begin, embedded_reducer_end}},
           {.name = kReduceLibraryFile, .content = library},
           {.name = kNcclPluginFile, .content = library},
           {.name = "shunter_reduce.h",
            .content = {embedded_header_begin, embedded_header_end},
            .mode = 0644}}};
}

Status Write(const std::string& folder, const EmbeddedFile& file) {
  return ReplaceFile(Format("{}/{}", folder, file.name), file.content,
                     Durability::kSurvivesPowerLoss, file.mode);
}

// The folder is named by a hash, so a file of the right size there is the right file.
Status WriteIfMissing(const std::string& folder, const EmbeddedFile& file) {
  std::error_code missing;
  if (std::filesystem::file_size(Format("{}/{}", folder, file.name), missing) ==
      file.content.size())
    return OkStatus();
  RETURN_IF_ERROR(MakeFolders(folder));
  return Write(folder, file);
}

}  // namespace

std::string SupervisorPath(const std::string& folder, std::string_view sha256) {
  return Format("{}/{:.16}/{}", folder, sha256, kSupervisorFile);
}

StatusOr<std::string> UnpackSupervisorProgram(const std::string& folder) {
  std::string path = SupervisorPath(folder, embedded_supervisor_sha256);
  RETURN_IF_ERROR(WriteIfMissing(
      ParentOf(path),
      {.name = kSupervisorFile, .content = {embedded_supervisor_begin, embedded_supervisor_end}}));
  return path;
}

std::string_view BootstrapProgram() { return {embedded_bootstrap_begin, embedded_bootstrap_end}; }

StatusOr<std::string> UnpackReductionFiles(const std::string& folder) {
  std::string own =
      Format("{}/{:.8}{:.8}", folder, embedded_reducer_sha256, embedded_library_sha256);
  for (const EmbeddedFile& file : ReductionFiles()) RETURN_IF_ERROR(WriteIfMissing(own, file));
  return own;
}

Status WriteReductionFiles(const std::string& folder) {
  RETURN_IF_ERROR(MakeFolders(folder, 0755));
  for (const EmbeddedFile& file : ReductionFiles()) RETURN_IF_ERROR(Write(folder, file));
  return OkStatus();
}

}  // namespace shunter::node
