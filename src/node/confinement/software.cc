#include "node/confinement/software.h"

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file.h"

namespace shunter::node {
namespace {

// Not the whole of a prefix, which may be a project's folder or ~/.local too.
constexpr auto kPartsOfPrefix =
    std::to_array({"bin", "lib", "lib32", "lib64", "libexec", "include", "pyvenv.cfg", "platform",
                   "targets", "nvvm", "Cellar"});
constexpr auto kPartsOfEnvironment = std::to_array(
    {"share", "ssl", "conda-meta", "compiler_compat", "x86_64-conda-linux-gnu", "etc/fonts"});
// Of pyenv and its like.
constexpr auto kPartsBesideShims =
    std::to_array({"versions", "version", "installs", "plugins", "pyenv.d"});

bool IsProgramFolder(const std::string& folder) {
  const std::string name = BaseName(folder);
  return name == "bin" || name == "sbin" || name == "condabin" || name == "shims";
}

class ProgramFinder {
 public:
  explicit ProgramFinder(MachineView* view) : view_(view) {}

  void AddFolder(const std::string& path) {
    if (!path.starts_with('/') || !IsFolder(path)) return;
    const std::string folder = AbsolutePath(path);
    if (view_->IsCommonGround(folder) || !seen_.insert(folder).second) return;
    view_->Show(folder);
    const std::string real = RealPathOf(folder);
    // These hold thousands of programs, all of the system's own.
    if (real == "/usr/bin" || real == "/usr/sbin") return;
    AddFolder(real);
    if (IsProgramFolder(folder) && !view_->IsCommonGround(ParentOf(folder))) AddPrefixOf(folder);
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
      if (entry.is_symlink(error) && entry.is_regular_file(error)) AddTargetsOf(entry.path());
    }
  }

 private:
  void AddPrefixOf(const std::string& folder) {
    const std::string prefix = ParentOf(folder);
    const auto show = [&](const auto& parts) {
      for (const char* part : parts) view_->Show(JoinPath(prefix, part));
    };
    show(kPartsOfPrefix);
    if (BaseName(folder) == "shims") show(kPartsBesideShims);
    if (IsFolder(prefix + "/Cellar")) view_->Show(prefix + "/opt");
    const StatusOr<std::string> settings = ReadFile(prefix + "/pyvenv.cfg");
    if (settings.ok() || IsFolder(prefix + "/conda-meta")) show(kPartsOfEnvironment);
    // An environment that was made with copies has no link to its interpreter.
    for (const std::string& line : Split(settings.value_or(""), '\n')) {
      const auto [name, value] = Cut(line, "=");
      if (Trim(name) == "home") AddFolder(std::string(Trim(value)));
    }
  }

  // Each link on the way must be there too.
  void AddTargetsOf(std::string link) {
    constexpr int kMaxLinks = 40;
    for (int count = 0; count < kMaxLinks; ++count) {
      std::error_code not_a_link;
      const std::filesystem::path target = std::filesystem::read_symlink(link, not_a_link);
      if (not_a_link) return;
      link = AbsolutePath(std::filesystem::path(ParentOf(link)) / target);
      if (IsProgramFolder(ParentOf(link))) return AddFolder(ParentOf(link));
      view_->Show(link);
    }
  }

  MachineView* view_;
  std::set<std::string> seen_;
};

}  // namespace

void ShowSystem(MachineView& view) {
  // First, so that nothing that is shown later brings their private files along.
  for (const char* settings : {"/etc", "/usr/local/etc"}) view.ShowPublicPartOf(settings);
  for (const char* path : {"/usr",
                           "/bin",
                           "/sbin",
                           "/lib",
                           "/lib32",
                           "/lib64",
                           "/libx32",
                           "/sys",
                           "/nix/store",
                           "/gnu/store",
                           "/etc/resolv.conf",
                           "/run/current-system",
                           "/run/opengl-driver",
                           "/run/nvidia/driver",
                           "/run/nvidia-persistenced",
                           "/opt/amazon",
                           "/opt/amdgpu",
                           "/opt/hpcx",
                           "/opt/intel",
                           "/opt/mellanox",
                           "/opt/nvidia",
                           "/opt/rocm"})
    view.Show(path);
  for (const std::string& list : PathsIn("/etc/ld.so.conf.d")) {
    for (const std::string& line : Split(ReadFile(list).value_or(""), '\n'))
      view.Show(std::string(Trim(line)));
  }
}

void ShowSoftware(const Strings& program_path, const StringMap& variables, MachineView& view) {
  ProgramFinder programs(&view);
  for (const std::string& folder : program_path) programs.AddFolder(folder);
  for (const char* name : {"LD_LIBRARY_PATH", "LIBRARY_PATH", "CPATH", "PYTHONPATH", "JAVA_HOME",
                           "CUDA_HOME", "CUDA_PATH", "ROCM_PATH", "SSL_CERT_DIR", "PIP_CERT",
                           "PIP_FIND_LINKS", "PIP_CONSTRAINT", "NCCL_TOPO_FILE"}) {
    for (const std::string& path : Split(Lookup(variables, name), ':')) view.Show(path);
  }
  for (const char* name : {"VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONHOME"}) {
    if (const std::string prefix = Lookup(variables, name); !prefix.empty())
      programs.AddFolder(prefix + "/bin");
  }
  programs.AddFolder(ParentOf(Lookup(variables, "CLOUDSDK_PYTHON")));
}

}  // namespace shunter::node
