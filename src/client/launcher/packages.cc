#include "client/launcher/packages.h"

#include <algorithm>

#include "api/spec/ml_engine_rules.h"
#include "api/spec/path_words.h"
#include "base/encoding.h"
#include "base/file.h"
#include "base/process.h"
#include "client/launcher/embedded_files.h"
#include "client/launcher/source_tree.h"
#include "node/gang.h"

namespace shunter::launcher {
namespace {

using node::kCodePackage;

constexpr std::string_view kBuildSystem =
    "[build-system]\nrequires = []\nbuild-backend = \"shunter_backend\"\nbackend-path = [\".\"]\n";

// Tensor2Tensor runs only on Python 3.7 and earlier, which have no importlib.metadata.
constexpr std::string_view kDescribeInstalled = R"(
import json, pathlib, sys
if sys.version_info >= (3, 8):
    import importlib.metadata
    found = importlib.metadata.distribution(sys.argv[1])
    origin = json.loads(found.read_text("direct_url.json") or "{}")
else:
    import pkg_resources
    found = pkg_resources.get_distribution(sys.argv[1])
    folder = pathlib.Path(found.location).resolve()
    origin = {"url": folder.as_uri(), "dir_info": {"editable": (folder / "setup.py").exists()}}
print(json.dumps({**origin, "version": found.version}))
)";

// Apart from the code, so that a service installs them once however often the code changes.
StatusOr<std::string> AddRequirementsPackage(const Strings& specifiers, Inputs& inputs) {
  return AddGenerated({.name = std::string(node::kRequirementsPackage), .specifiers = specifiers},
                      "the requirements", inputs);
}

// The pins and the local packages, which go in before anything is resolved.
StatusOr<Strings> AddFixedPackages(const Requirements& requirements, Inputs& inputs) {
  inputs.Variables().insert(requirements.variables.begin(), requirements.variables.end());
  if (std::string text = requirements.ConstraintsText(); !text.empty()) {
    ASSIGN_OR_RETURN(inputs.Variables()["PIP_CONSTRAINT"],
                     inputs.AddText("constraints.txt", "the constraints", std::move(text)));
  }
  Strings uris;
  if (!requirements.pins.empty()) {
    GeneratedPackage lock{.name = std::string(node::kLockPackage),
                          .python_versions = requirements.python_versions,
                          .files = LockFiles(requirements)};
    ASSIGN_OR_RETURN(uris.emplace_back(),
                     AddGenerated(std::move(lock), "the locked versions", inputs));
  }
  for (const std::string& path : requirements.local_packages) {
    ASSIGN_OR_RETURN(std::string uri, inputs.AddPackageAt(path));
    if (std::ranges::count(uris, uri) == 0) uris.push_back(std::move(uri));
  }
  return uris;
}

// What an editable install leaves: the project's name, version and entry points, and no code.
StatusOr<std::string> AddProjectMetadata(const ProjectFile& project, Inputs& inputs) {
  return AddGenerated(
      {.name = ReplaceAll(CanonicalName(project.name), "-", "_"),
       .version = project.version,
       .python_versions = JsonString(JsonField(project.table, "project"), "requires-python"),
       .files = {{.name = "entry_points.txt", .text = project.EntryPoints()}}},
      "the project's name and entry points", inputs);
}

// In a folder of their own, so that none can overwrite a file of a package that they require.
StatusOr<std::string> AddCodePackage(Members files, bool is_built, const std::string& label,
                                     Inputs& inputs) {
  for (Member& file : files) file.name.insert(0, Format("{}/", kCodePackage));
  files.push_back({.name = Format("{}.pth", kCodePackage),
                   .text = Format("{}\nimport shunter_start\n", kCodePackage)});
  // Python reads these files in the order of their names, and this one may end the process.
  files.push_back(
      {.name = "shunter_script.pth", .text = "import shunter_start; shunter_start.run_script()\n"});
  for (const char* name : {"shunter_start.py", "shunter_files.py", "shunter_versions.py"})
    files.push_back(Embedded(name));
  if (is_built) files.push_back(Embedded("shunter_built.py"));
  return AddGenerated({.name = std::string(kCodePackage), .files = std::move(files)}, label,
                      inputs);
}

}  // namespace

Member Embedded(const char* name) {
  return {.name = name, .text = std::string(EmbeddedFile(name))};
}

StatusOr<std::string> AddGenerated(GeneratedPackage package, std::string label, Inputs& inputs) {
  std::string metadata =
      Format("Metadata-Version: 2.1\nName: {}\nVersion: {}\n", package.name, package.version);
  if (!package.python_versions.empty())
    metadata += Format("Requires-Python: {}\n", package.python_versions);
  for (const std::string& specifier : package.specifiers)
    metadata += Format("Requires-Dist: {}\n", specifier);
  Members& files = package.files;
  for (Member& file : files) file.name.insert(0, "files/");
  files.push_back({.name = "PKG-INFO", .text = metadata});
  files.push_back({.name = "pyproject.toml", .text = std::string(kBuildSystem)});
  files.push_back(Embedded("shunter_backend.py"));
  const std::string top = Format("{}-0/", package.name);
  for (Member& file : files) file.name.insert(0, top);
  return inputs.AddArchive(package.name, std::move(label), std::move(files));
}

Members LockFiles(const Requirements& requirements) {
  return {Embedded("shunter_lock.py"),
          {.name = "shunter_lock.txt", .text = requirements.LockText()}};
}

StatusOr<std::string> AddLooseFiles(Members files, const std::string& label, Inputs& inputs) {
  return AddCodePackage(std::move(files), /*is_built=*/false, label, inputs);
}

StatusOr<Strings> AddPackages(Code code, Inputs& inputs) {
  const ProjectFile& project = code.project;
  const Requirements& requirements = code.requirements;
  // Without a lock, only Poetry's build can turn its dependencies into pip's.
  const bool is_plain =
      project.is_plain && (requirements.is_locked || !project.has_poetry_dependencies);
  const bool is_built = project.is_package && !is_plain;
  ASSIGN_OR_RETURN(Strings uris, AddFixedPackages(requirements, inputs));
  if (is_plain) {
    ASSIGN_OR_RETURN(uris.emplace_back(), AddProjectMetadata(project, inputs));
  }
  // Even an empty one marks the end of what outlasts changes to the code.
  if (!requirements.specifiers.empty() || !uris.empty()) {
    ASSIGN_OR_RETURN(uris.emplace_back(), AddRequirementsPackage(requirements.specifiers, inputs));
  }
  if (is_built) {
    ASSIGN_OR_RETURN(uris.emplace_back(), inputs.AddProject(project, code.files));
  }
  // shunter_start.py reads these.
  for (const auto& [name, value] :
       StringMap{{"SHUNTER_SCRIPT", code.script},
                 {"SHUNTER_START_FOLDER", code.start_folder},
                 {"SHUNTER_IMPORT_PATH", Join(code.import_folders, ":")}}) {
    if (!value.empty()) inputs.Variables()[name] = value;
  }
  std::ranges::move(code.extra_files, std::back_inserter(code.files));
  ASSIGN_OR_RETURN(uris.emplace_back(),
                   AddCodePackage(std::move(code.files), is_built, code.folder, inputs));
  return uris;
}

StatusOr<Strings> AddFolderAs(const std::string& folder, const std::string& name,
                              const Strings& provided, Inputs& inputs) {
  ASSIGN_OR_RETURN(Members files, CollectFiles(folder, Reach::kProject, inputs.Warnings()));
  if (std::ranges::count(files, "__init__.py", &Member::name) == 0)
    return InvalidArgument("{} is imported as a package, so it needs an __init__.py.", folder);
  for (Member& file : files) file.name.insert(0, name + "/");
  Requirements requirements;
  if (const std::string listed = folder + "/requirements.txt"; Exists(listed))
    RETURN_IF_ERROR(requirements.AddFile(listed, inputs.Warnings()));
  for (const std::string& other : provided) requirements.Remove(other);
  ASSIGN_OR_RETURN(Strings uris, AddFixedPackages(requirements, inputs));
  GeneratedPackage package{
      .name = name, .specifiers = requirements.specifiers, .files = std::move(files)};
  ASSIGN_OR_RETURN(uris.emplace_back(), AddGenerated(std::move(package), folder, inputs));
  return uris;
}

StatusOr<std::string> AddInstalled(const std::string& name, Inputs& inputs) {
  const StatusOr<Captured> run =
      Capture({.command = {"python3", "-c", std::string(kDescribeInstalled), name}});
  const Json found = run.ok() && run->exit_code == 0
                         ? ParseJsonObject(Split(Trim(run->output), '\n').back()).value_or(Json())
                         : Json();
  if (JsonField(JsonField(found, "dir_info"), "editable") == true)
    return inputs.AddPackageAt(PercentDecode(Cut(JsonString(found, "url"), "file://").second));
  // A label such as "+cpu" names a build that only its maker's index has.
  const std::string version(Cut(JsonString(found, "version"), "+").first);
  if (version.empty())
    inputs.Warnings().push_back(
        Format("{} is not installed here, so the job takes any version.", name));
  return AddRequirementsPackage({version.empty() ? name : Format("{}=={}", name, version)}, inputs);
}

void AppendArguments(const Strings& more, vertex::WorkerPoolSpec& pool) {
  // A legacy job's arguments must end in `--job-dir DIR`.
  const int kept_last = spec::JobDirOf(pool).empty() ? 0 : 2;
  Strings words(spec::ArgsOf(pool).begin(), spec::ArgsOf(pool).end());
  words.insert(words.end() - kept_last, more.begin(), more.end());
  spec::MutableArgsOf(pool).Assign(words.begin(), words.end());
}

void RunPackages(const Strings& uris, const std::string& module, const Strings& more,
                 const std::string& image, vertex::WorkerPoolSpec& pool) {
  AppendArguments(more, pool);
  vertex::PythonPackageSpec package = pool.python_package_spec();
  package.set_executor_image_uri(spec::ImageOf(pool).empty() ? image : spec::ImageOf(pool));
  package.mutable_package_uris()->Add(uris.begin(), uris.end());
  package.set_python_module(module);
  *package.mutable_env() = spec::EnvOf(pool);
  *package.mutable_args() = spec::ArgsOf(pool);
  *pool.mutable_python_package_spec() = std::move(package);
}

void InstallByCommand(const Strings& specifiers, vertex::WorkerPoolSpec& pool) {
  const vertex::PythonPackageSpec package = pool.python_package_spec();
  vertex::ContainerSpec& container = *pool.mutable_container_spec();
  container.set_image_uri(package.executor_image_uri());
  for (const char* word :
       {"sh", "-ec",
        R"(while [ "$1" != -m ]; do python3 -m pip install "$1"; shift; done; exec python3 "$@")",
        "sh"})
    container.add_command(word);
  for (const std::string& specifier : specifiers) container.add_command(specifier);
  // Each is a word of its own, so that the job can be exported again.
  for (const std::string& uri : package.package_uris())
    container.add_command(spec::MountedPath(uri));
  container.add_command("-m");
  container.add_command(package.python_module());
  *container.mutable_args() = package.args();
  *container.mutable_env() = package.env();
}

}  // namespace shunter::launcher
