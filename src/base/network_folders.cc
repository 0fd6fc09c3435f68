#include "base/network_folders.h"

#include <sys/vfs.h>

#include <array>
#include <cstdint>
#include <utility>

namespace shunter {

std::string_view NetworkFileSystemOf(const std::string& path) {
  static constexpr auto kKnown =
      std::to_array<std::pair<uint32_t, std::string_view>>({{0x6969, "NFS"},
                                                            {0xFF534D42, "CIFS"},
                                                            {0xFE534D42, "SMB"},
                                                            {0x0BD00BD0, "Lustre"},
                                                            {0x47504653, "GPFS"},
                                                            {0x00C36400, "Ceph"},
                                                            {0x19830326, "BeeGFS"}});
  struct statfs info{};
  if (statfs(path.c_str(), &info) != 0) return "";
  const auto type = static_cast<uint32_t>(info.f_type);
  for (const auto& [magic, name] : kKnown) {
    if (type == magic) return name;
  }
  return "";
}

}  // namespace shunter
