#include "node/trust/trust_library.h"

#include <sys/statvfs.h>

#include "base/file.h"
#include "node/colon_free_path.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_trust_library_begin[], embedded_trust_library_end[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::node {
namespace {

constexpr const char* kTrustLibraryFile = "libshunter-trust.so";

}  // namespace

StringMap TrustLibraryFiles(const std::string& authority_pem) {
  return {
      {kTrustLibraryFile, std::string(embedded_trust_library_begin, embedded_trust_library_end)},
      {Format("{}.pem", kTrustLibraryFile), authority_pem}};
}

std::string PublishTrustLibrary(const std::string& folder) {
  constexpr const char* kPublicFolder = "/var/lib/shunter-trust";
  if (!MakeFolders(kPublicFolder, 0755).ok()) return folder;
  for (const std::string& path : PathsIn(folder, kTrustLibraryFile)) {
    const StatusOr<std::string> bytes = ReadFile(path);
    if (!bytes.ok() || !WriteFile(JoinPath(kPublicFolder, BaseName(path)), *bytes, 0644).ok())
      return folder;
  }
  return kPublicFolder;
}

StatusOr<std::string> PreloadTrustLibrary(const std::string& folder, std::string_view preloaded) {
  constexpr std::string_view kLoss =
      "Programs that read only the system's roots, such as TensorFlow 1, will not trust the "
      "service.";
  // The loader would complain at the start of every program.
  struct statvfs disk{};
  if (statvfs(folder.c_str(), &disk) == 0 && (disk.f_flag & ST_NOEXEC) != 0)
    return FailedPrecondition("{} {} is mounted noexec.", kLoss, folder);
  const StatusOr<std::string> plain = PathFreeOf(" :", folder);
  if (!plain.ok()) return FailedPrecondition("{} {}", kLoss, MessageOf(plain.status()));

  Strings libraries = Split(ReplaceAll(preloaded, " ", ":"), ':');
  std::erase_if(libraries, [](const std::string& library) {
    return library.empty() || BaseName(library) == kTrustLibraryFile;
  });
  libraries.push_back(JoinPath(*plain, kTrustLibraryFile));
  return Join(libraries, ":");
}

}  // namespace shunter::node
