#include "client/launcher/packages.h"

#include <algorithm>

#include "api/spec/ml_engine_rules.h"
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

constexpr std::string_view kDescribeInstalled = R"(
import importlib.metadata, json, sys
found = importlib.metadata.distribution(sys.argv[1])
print(json.dumps({**json.loads(found.read_text("direct_url.json") or "{}"), "version": found.version}))
)";

// `files` are by their paths below site-packages.
StatusOr<std::string> AddGenerated(std::string_view name, std::string label, Members files,
                                   const Strings& specifiers, Inputs& inputs) {
  std::string metadata = Format("Metadata-Version: 2.1\nName: {}\nVersion: 0\n", name);
  for (const std::string& specifier : specifiers)
    metadata += Format("Requires-Dist: {}\n", specifier);
  const std::string top = Format("{}-0/", name);
  for (Member& file : files) file.name.insert(0, top + "files/");
  files.push_back({.name = top + "PKG-INFO", .text = metadata});
  files.push_back({.name = top + "pyproject.toml", .text = std::string(kBuildSystem)});
  files.push_back({.name = top + "shunter_backend.py",
                   .text = std::string(EmbeddedFile("shunter_backend.py"))});
  return inputs.AddArchive(name, std::move(label), std::move(files));
}

// Apart from the code, so that a service installs them once however often the code changes.
StatusOr<std::string> AddRequirementsPackage(const Strings& specifiers, Inputs& inputs) {
  return AddGenerated(node::kRequirementsPackage, "the requirements", {}, specifiers, inputs);
}

StatusOr<Strings> AddLocalPackages(const Requirements& requirements, Inputs& inputs) {
  inputs.Variables().insert(requirements.variables.begin(), requirements.variables.end());
  Strings uris;
  for (const std::string& path : requirements.local_packages) {
    ASSIGN_OR_RETURN(uris.emplace_back(), inputs.AddPackageAt(path));
  }
  return uris;
}

// A package's own rules install its Python packages, but seldom a script that lies beside them.
bool InstallsModule(const Code& code) {
  const std::string_view top = Cut(code.module, ".").first;
  return code.is_package && std::ranges::any_of(code.files, [&](const Member& file) {
           return file.name == Format("{}/__init__.py", top) ||
                  file.name.starts_with(Format("src/{}/", top));
         });
}

}  // namespace

// In a folder of their own, so that none can overwrite a file of a package that they require.
StatusOr<std::string> AddLooseFiles(Members files, const std::string& label, Inputs& inputs) {
  for (Member& file : files) file.name.insert(0, Format("{}/", kCodePackage));
  files.push_back({.name = Format("{}.pth", kCodePackage),
                   .text = Format("{}\nimport shunter_start\n", kCodePackage)});
  for (const char* name : {"shunter_start.py", "shunter_files.py"})
    files.push_back({.name = name, .text = std::string(EmbeddedFile(name))});
  return AddGenerated(kCodePackage, label, std::move(files), {}, inputs);
}

StatusOr<Strings> AddPackages(Code code, Inputs& inputs) {
  ASSIGN_OR_RETURN(Strings uris, AddLocalPackages(code.requirements, inputs));
  if (!code.requirements.specifiers.empty()) {
    ASSIGN_OR_RETURN(uris.emplace_back(),
                     AddRequirementsPackage(code.requirements.specifiers, inputs));
  }
  if (code.is_package) {
    Members own = code.files;
    for (Member& file : own) file.name.insert(0, "package/");
    ASSIGN_OR_RETURN(uris.emplace_back(),
                     inputs.AddArchive("package", code.folder, std::move(own)));
  }
  if (InstallsModule(code)) code.files.clear();
  std::ranges::move(code.extra_files, std::back_inserter(code.files));
  if (!code.files.empty()) {
    ASSIGN_OR_RETURN(uris.emplace_back(),
                     AddLooseFiles(std::move(code.files), code.folder, inputs));
  }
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
  ASSIGN_OR_RETURN(Strings uris, AddLocalPackages(requirements, inputs));
  ASSIGN_OR_RETURN(uris.emplace_back(),
                   AddGenerated(name, folder, std::move(files), requirements.specifiers, inputs));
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
  const std::string version = JsonString(found, "version");
  if (version.empty())
    inputs.Warnings().push_back(
        Format("{} is not installed here, so the job takes any version.", name));
  return AddRequirementsPackage({version.empty() ? name : Format("{}=={}", name, version)}, inputs);
}

void RunPackages(const Strings& uris, const std::string& module, const Strings& more,
                 const std::string& image, vertex::WorkerPoolSpec& pool) {
  vertex::PythonPackageSpec package = pool.python_package_spec();
  package.set_executor_image_uri(spec::ImageOf(pool).empty() ? image : spec::ImageOf(pool));
  package.mutable_package_uris()->Add(uris.begin(), uris.end());
  package.set_python_module(module);
  *package.mutable_env() = spec::EnvOf(pool);
  Strings arguments(spec::ArgsOf(pool).begin(), spec::ArgsOf(pool).end());
  arguments.insert(arguments.end() - (spec::JobDirOf(pool).empty() ? 0 : 2), more.begin(),
                   more.end());
  package.mutable_args()->Assign(arguments.begin(), arguments.end());
  *pool.mutable_python_package_spec() = std::move(package);
}

}  // namespace shunter::launcher
