#include "client/launcher/code.h"

#include <re2/re2.h>

#include <algorithm>

#include "api/resource/fields.h"
#include "base/file.h"
#include "base/process.h"
#include "client/launcher/project_requirements.h"
#include "client/launcher/project_root.h"
#include "client/launcher/source_tree.h"

namespace shunter::launcher {
namespace {

bool IsPythonPackage(const std::string& folder) {
  return Exists(folder + "/__init__.py") && !Exists(folder + "/setup.py") &&
         !Exists(folder + "/pyproject.toml");
}

// The script's folder, or that which holds its outermost package.
std::string FolderOfScript(const std::string& script) {
  std::string folder = ParentOf(script);
  while (folder != "/" && IsPythonPackage(folder) && !IsCrowded(ParentOf(folder)))
    folder = ParentOf(folder);
  return folder;
}

// The part of `path` below `folder`: "" if they are the same, and nothing if it lies elsewhere.
std::optional<std::string> Below(const std::string& folder, const std::string& path) {
  if (path == folder) return "";
  const std::string start = JoinPath(folder, "");
  return path.starts_with(start) ? std::optional(path.substr(start.size())) : std::nullopt;
}

std::string ModuleOf(std::string_view file) {
  file.remove_suffix(file.ends_with("/__main__.py") ? 12 : 3);
  return ReplaceAll(file, "/", ".");
}

bool Has(const Members& files, const std::string& name) {
  return std::ranges::count(files, name, &Member::name) > 0;
}

// Those that can be run. What lies in `src` is imported without that name, unless `src` is a
// package itself.
Strings ModulesOf(const Code& code) {
  Strings modules;
  const bool has_src_layout = !Has(code.files, "src/__init__.py");
  for (const Members* files : {&code.files, &code.extra_files}) {
    for (const Member& file : *files) {
      std::string_view name = file.name;
      if (has_src_layout) ConsumePrefix(name, "src/");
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
  if (Has(code.files, ReplaceAll(module, ".", "/") + ".py")) return module;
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
  std::string place = Below(code.folder, path).value_or("");
  if (place.empty())
    place = code.start_folder + (code.start_folder.empty() ? "" : "/") + BaseName(path);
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

// Such a script is written for `python -m`, where its neighbours do not hide installed packages.
bool ImportsOwnPackage(const std::string& script, const std::string& package) {
  const RE2 pattern(
      Format(R"((?m)^\s*(from\s+\.|(from|import)\s+([\w.]+,\s*)*{}\b))", RE2::QuoteMeta(package)),
      RE2::Latin1);
  return RE2::PartialMatch(ReadFile(script).value_or(""), pattern);
}

// It goes in even if an ignore file lists it, and its neighbours too if one lists their folder.
Status AddScript(const std::string& script, Code& code, Strings& warnings) {
  const std::string name = Below(code.folder, script).value_or("");
  if (!Has(code.files, name)) {
    const std::string place = Below(code.folder, ParentOf(script)).value_or("");
    if (place.empty() || std::ranges::any_of(code.files, [&](const Member& file) {
          return file.name.starts_with(place + "/");
        })) {
      ASSIGN_OR_RETURN(code.files.emplace_back(), Member::OfFile(name, script));
    } else {
      RETURN_IF_ERROR(AddExtraFolder(ParentOf(script), code, warnings));
    }
  }
  const std::string home = FolderOfScript(script);
  const std::string in_package = Below(home, script).value_or("");
  if (home != code.folder && home != ParentOf(script))
    code.import_folders.push_back(Below(code.folder, home).value_or(""));
  const bool has_dots = Contains(in_package.substr(0, in_package.size() - 3), ".");
  if (!has_dots && Contains(in_package, "/") &&
      ImportsOwnPackage(script, std::string(Cut(in_package, "/").first))) {
    code.module = ModuleOf(in_package);
    return OkStatus();
  }
  code.module = ReplaceAll(ReplaceAll(name.substr(0, name.size() - 3), ".", "_"), "/", ".");
  // At the top, `python3 -m` does the same.
  if (Contains(name, "/") || has_dots || !code.start_folder.empty()) code.script = name;
  return OkStatus();
}

// They would lead to the user's live files, where the job must run its own copy.
Strings OwnFoldersOnPythonPath(const std::string& folder) {
  Strings own;
  for (const std::string& entry : Split(GetEnv("PYTHONPATH"), ':')) {
    const auto place = entry.empty() ? std::nullopt : Below(folder, AbsolutePath(entry));
    if (place) own.push_back(place->empty() ? "." : *place);
  }
  return own;
}

Status AddFiles(bool is_crowded, const std::string& package, Code& code, Strings& warnings) {
  ASSIGN_OR_RETURN(
      code.files,
      CollectFiles(code.folder, is_crowded ? Reach::kScripts : Reach::kProject, warnings));
  if (is_crowded) {
    warnings.push_back(
        Format("Of {}, only the Python files at its top are packaged.", code.folder));
  }
  for (Member& file : code.files) {
    if (!package.empty()) file.name = Format("{}/{}", package, file.name);
    if (!IsUtf8(file.name) || Contains(file.name, "\n")) {
      return InvalidArgument(
          "pip cannot install a file named {}. Rename it, or list it in .gcloudignore.",
          Quoted(file.name));
    }
  }
  return OkStatus();
}

}  // namespace

bool CodeOptions::HasAdditions() const {
  return requirements.size() + extras.size() + extra_folders.size() + extra_packages.size() > 0;
}

bool IsCode(const std::string& path) { return path.ends_with(".py") || IsFolder(path); }

std::string Code::ProgramFile() const {
  const std::string name = script.empty() ? ReplaceAll(module, ".", "/") + ".py" : script;
  const auto found = std::ranges::find_if(
      files, [&](const Member& file) { return file.name == name || file.name == "src/" + name; });
  return found == files.end() ? "" : found->path;
}

StatusOr<Code> Code::Find(const CodeOptions& options, Strings& warnings) {
  const std::string path = AbsolutePath(options.path);
  const bool is_script = !IsFolder(path);
  if (is_script) RETURN_IF_ERROR(Member::OfFile("", options.path).status());
  if (is_script && !options.module.empty())
    return InvalidArgument("Give either a script or a folder with --module, not both.");
  Code code{.folder = is_script ? ProjectAround(FolderOfScript(path)) : path};
  const bool is_crowded = is_script && IsCrowded(code.folder);
  ASSIGN_OR_RETURN(code.project, is_crowded ? ProjectFile{.folder = code.folder}
                                            : ProjectFile::Read(code.folder));
  const std::string package = !is_script && IsPythonPackage(path) ? BaseName(path) : "";
  RETURN_IF_ERROR(AddFiles(is_crowded, package, code, warnings));
  if (package.empty()) code.import_folders = OwnFoldersOnPythonPath(code.folder);
  if (is_script) {
    if (!is_crowded) code.start_folder = Below(code.folder, AbsolutePath(".")).value_or("");
    RETURN_IF_ERROR(AddScript(path, code, warnings));
  }
  for (const std::string& folder : options.extra_folders)
    RETURN_IF_ERROR(AddExtraFolder(folder, code, warnings));
  ASSIGN_OR_RETURN(code.requirements,
                   RequirementsOf(code.project, options.requirements, options.extras, warnings));
  Strings& local = code.requirements.local_packages;
  local.insert(local.begin(), options.extra_packages.begin(), options.extra_packages.end());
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
