#include "client/launcher/code.h"

#include <algorithm>

#include "api/resource/fields.h"
#include "base/file.h"
#include "base/process.h"
#include "client/launcher/source_tree.h"

namespace shunter::launcher {
namespace {

bool IsPythonPackage(const std::string& folder) {
  return Exists(folder + "/__init__.py") && !Exists(folder + "/setup.py") &&
         !Exists(folder + "/pyproject.toml");
}

// Where people keep a script among a great many other things.
bool IsCrowded(const std::string& folder) {
  return folder == "/" || folder == "/tmp" || folder == AbsolutePath(GetEnv("HOME"));
}

// The script's folder, or that which holds its outermost package.
std::string FolderOfScript(const std::string& script) {
  std::string folder = ParentOf(script);
  while (folder != "/" && IsPythonPackage(folder) && !IsCrowded(ParentOf(folder)))
    folder = ParentOf(folder);
  return folder;
}

std::string ModuleOf(std::string_view file) {
  file.remove_suffix(file.ends_with("/__main__.py") ? 12 : 3);
  return ReplaceAll(file, "/", ".");
}

bool Has(const Members& files, const std::string& name) {
  return std::ranges::count(files, name, &Member::name) > 0;
}

// Those that can be run. A package's own rules may install it from below `src`.
Strings ModulesOf(const Code& code) {
  Strings modules;
  for (const Members* files : {&code.files, &code.extra_files}) {
    for (const Member& file : *files) {
      std::string_view name = file.name;
      if (code.is_package) ConsumePrefix(name, "src/");
      if (name.ends_with(".py") && !name.ends_with("__init__.py") && name != "setup.py" &&
          name != "__main__.py")
        modules.push_back(ModuleOf(name));
    }
  }
  return modules;
}

StatusOr<std::string> GuessModule(const Code& code) {
  const Strings modules = ModulesOf(code);
  for (const std::string_view pattern :
       {"train", "main", "task", "*.task", "*.train", "*.main", "*"}) {
    Strings found;
    std::ranges::copy_if(modules, std::back_inserter(found), [&](const std::string& module) {
      return MatchesWildcard(module, pattern) && std::ranges::count(module, '.') <= 1;
    });
    if (found.size() == 1) return found.front();
    if (found.empty()) continue;
    found.resize(std::min<size_t>(found.size(), 8));
    return InvalidArgument(
        "It is not clear what to run in {}. Name a script, or give --module: {}.", code.folder,
        JoinAlternatives(found));
  }
  return InvalidArgument("{} holds no Python file to run, once its ignore files are heeded.",
                         code.folder);
}

// `package` is the folder's own name as a Python package, or "".
StatusOr<std::string> CheckModule(const Code& code, std::string module,
                                  const std::string& package) {
  if (module.ends_with(".py")) module = ModuleOf(module);
  const Strings modules = ModulesOf(code);
  for (const std::string& name : {module, Format("{}.{}", package, module)}) {
    if (std::ranges::count(modules, name) > 0) return name;
  }
  // One such as torch.distributed.run comes from elsewhere.
  const std::string guess = resource::DidYouMean(module, modules);
  const std::string top = Format("{}.", Cut(module, ".").first);
  const bool top_is_here =
      std::ranges::any_of(modules, [&](const auto& m) { return m.starts_with(top); });
  if (guess.empty() && !top_is_here) return module;
  return InvalidArgument("There is no module {} among the files of {}.{}", Quoted(module),
                         code.folder, guess.empty() ? " See that no ignore file lists it." : guess);
}

Status AddExtraFolder(const std::string& given, Code& code, Strings& warnings) {
  const std::string inside = Format("{}/{}", code.folder, given);
  const std::string path = AbsolutePath(IsFolder(given) || !IsFolder(inside) ? given : inside);
  ASSIGN_OR_RETURN(Members files, CollectFiles(path, Reach::kNamedFolder, warnings));
  const std::string place =
      path.starts_with(code.folder + "/") ? path.substr(code.folder.size() + 1) : BaseName(path);
  std::map<std::string, std::string> taken;
  for (const Members* others : {&code.files, &code.extra_files}) {
    for (const Member& other : *others) taken[other.name] = other.path;
  }
  for (Member& file : files) {
    file.name = Format("{}/{}", place, file.name);
    const auto other = taken.find(file.name);
    if (other == taken.end()) {
      code.extra_files.push_back(std::move(file));
    } else if (other->second != file.path) {
      return InvalidArgument("{} and {} would both be packaged as {}. Rename one of the folders.",
                             other->second, file.path, file.name);
    }
  }
  return OkStatus();
}

Status AddRequirements(const CodeOptions& options, const ProjectFile& project, Code& code,
                       Strings& warnings) {
  Requirements& requirements = code.requirements;
  requirements.local_packages = options.extra_packages;
  bool has_file = false;
  for (const std::string& given : options.requirements) {
    const bool is_file = given.ends_with(".txt") || (Exists(given) && !IsFolder(given));
    RETURN_IF_ERROR(is_file ? requirements.AddFile(given, warnings) : requirements.AddList(given));
    has_file = has_file || is_file;
  }
  if (const std::string own = code.folder + "/requirements.txt"; !has_file && Exists(own))
    return requirements.AddFile(own, warnings);
  if (has_file || code.is_package) return OkStatus();
  for (const std::string& item : project.dependencies) RETURN_IF_ERROR(requirements.AddList(item));
  return OkStatus();
}

// It goes in even if an ignore file lists it.
Status AddScript(const std::string& script, Code& code) {
  const std::string name = script.substr(code.folder == "/" ? 1 : code.folder.size() + 1);
  if (Contains(name.substr(0, name.size() - 3), "."))
    return InvalidArgument("Python cannot run {} as a module. Take the dots out of its name.",
                           name);
  code.module = ModuleOf(name);
  if (Has(code.files, name)) return OkStatus();
  ASSIGN_OR_RETURN(code.files.emplace_back(), Member::OfFile(name, script));
  return OkStatus();
}

}  // namespace

bool IsCode(const std::string& path) { return path.ends_with(".py") || IsFolder(path); }

StatusOr<Code> Code::Find(const CodeOptions& options, Strings& warnings) {
  const std::string path = AbsolutePath(options.path);
  const bool is_script = !IsFolder(path);
  if (is_script) RETURN_IF_ERROR(Member::OfFile("", options.path).status());
  if (is_script && !options.module.empty())
    return InvalidArgument("Give either a script or a folder with --module, not both.");
  Code code{.folder = is_script ? FolderOfScript(path) : path};
  const bool crowded = is_script && IsCrowded(code.folder);
  ASSIGN_OR_RETURN(const ProjectFile project,
                   crowded ? ProjectFile() : ProjectFile::Read(code.folder));
  code.is_package = project.is_package;
  ASSIGN_OR_RETURN(
      code.files, CollectFiles(code.folder, crowded ? Reach::kScripts : Reach::kProject, warnings));
  if (crowded)
    warnings.push_back(
        Format("Of {}, only the Python files at its top are packaged.", code.folder));

  const std::string package = !is_script && IsPythonPackage(path) ? BaseName(path) : "";
  for (Member& file : code.files) {
    if (!package.empty()) file.name = Format("{}/{}", package, file.name);
    if (!IsUtf8(file.name) || Contains(file.name, "\n")) {
      return InvalidArgument(
          "pip cannot install a file named {}. Rename it, or list it in "
          ".gcloudignore.",
          Quoted(file.name));
    }
  }
  if (is_script) RETURN_IF_ERROR(AddScript(path, code));
  for (const std::string& folder : options.extra_folders)
    RETURN_IF_ERROR(AddExtraFolder(folder, code, warnings));
  RETURN_IF_ERROR(AddRequirements(options, project, code, warnings));
  if (!options.module.empty()) {
    ASSIGN_OR_RETURN(code.module, CheckModule(code, options.module, package));
  } else if (!is_script) {
    const StatusOr<std::string> guess = GuessModule(code);
    code.module = guess.value_or("");
    code.why_no_module = guess.status();
  }
  return code;
}

}  // namespace shunter::launcher
