#include "client/launcher/project_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "api/resource/fields.h"
#include "base/file.h"
#include "client/launcher/member.h"
#include "client/launcher/requirements.h"

namespace shunter::launcher {
namespace {

// Where every build system looks for it unless it is told otherwise.
bool HasPackageOfItsName(const ProjectFile& project) {
  const std::string name = ReplaceAll(CanonicalName(project.name), "-", "_");
  return std::ranges::any_of(std::array{"", "/src"}, [&](const char* place) {
    const std::string path = Format("{}{}/{}", project.folder, place, name);
    return !name.empty() && (IsFolder(path) || Exists(path + ".py"));
  });
}

bool IsPackage(const ProjectFile& project) {
  const Json& table = project.table;
  if (ValueAt(table, "tool.uv.package") == false ||
      ValueAt(table, "tool.poetry.package-mode") == false)
    return false;
  // `poetry init` writes a build system for any folder, and then cannot build one with no package.
  if (JsonString(JsonField(table, "build-system"), "build-backend").starts_with("poetry"))
    return HasPackageOfItsName(project) || !ValueAt(table, "tool.poetry.packages").is_null();
  return table.contains("build-system") || Exists(project.folder + "/setup.py");
}

bool IsPlain(const ProjectFile& project) {
  static const std::set<std::string_view> kPureBackends = {
      "",         "setuptools.build_meta", "hatchling.build", "poetry.core.masonry.api",
      "uv_build", "flit_core.buildapi",    "pdm.backend"};
  const Json& table = project.table;
  const auto has = [&](std::string_view keys) { return !ValueAt(table, keys).is_null(); };
  const auto has_file = [&](const char* name) { return Exists(JoinPath(project.folder, name)); };
  const bool runs_code =
      std::ranges::any_of(std::array{"setup.py", "hatch_build.py", "pdm_build.py"}, has_file) ||
      std::ranges::any_of(
          std::array{"tool.setuptools.ext-modules", "tool.setuptools.cmdclass",
                     "tool.setuptools-rust", "tool.hatch.build.hooks", "tool.poetry.build",
                     "tool.hatch.build.targets.wheel.hooks", "tool.poetry-dynamic-versioning"},
          has);
  const bool says_where_packages_are = std::ranges::any_of(
      std::array{"tool.setuptools.package-dir", "tool.setuptools.packages.find.where",
                 "tool.hatch.build", "tool.poetry.packages", "tool.uv.build-backend",
                 "tool.pdm.build"},
      has);
  return kPureBackends.contains(JsonString(JsonField(table, "build-system"), "build-backend")) &&
         !project.name.empty() && !project.version.empty() &&
         ValueAt(table, "project.dynamic").empty() && !runs_code &&
         (HasPackageOfItsName(project) || !says_where_packages_are);
}

// Extras and groups are spelled as freely as the names of packages are.
const Json& ListNamed(const Json& lists, const std::string& name) {
  for (const auto& list : lists.items()) {
    if (CanonicalName(list.key()) == CanonicalName(name)) return list.value();
  }
  return JsonField(lists, name);
}

Status NoSuchExtra(const ProjectFile& project, const std::string& name) {
  Strings known;
  for (const char* keys : {"project.optional-dependencies", "dependency-groups"}) {
    for (const auto& list : ValueAt(project.table, keys).items()) known.push_back(list.key());
  }
  return InvalidArgument("{}/pyproject.toml has no extra or dependency group {}.{}", project.folder,
                         Quoted(name), resource::DidYouMean(name, known));
}

}  // namespace

StatusOr<Json> ReadToml(const std::string& path) {
  ASSIGN_OR_RETURN(const std::string text, ReadText(path, kLargestLockFile));
  try {
    std::ostringstream json;
    json << toml::json_formatter(toml::parse(text));
    return ParseJsonObject(json.view());
  } catch (const toml::parse_error& error) {
    return InvalidArgument("{}:{}: {}.", path, error.source().begin.line, error.description());
  }
}

const Json& ValueAt(const Json& table, std::string_view keys) {
  const Json* value = &table;
  for (const std::string& key : Split(keys, '.')) value = &JsonField(*value, key);
  return *value;
}

Strings StringsIn(const Json& list) {
  Strings strings;
  for (const Json& item : list) {
    if (list.is_array() && item.is_string()) strings.push_back(item);
  }
  return strings;
}

StatusOr<ProjectFile> ProjectFile::Read(const std::string& folder) {
  ProjectFile project{.folder = folder};
  if (const std::string path = folder + "/pyproject.toml"; Exists(path)) {
    ASSIGN_OR_RETURN(project.table, ReadToml(path));
  }
  const Json& table = project.table;
  const Json& facts = ValueAt(table, table.contains("project") ? "project" : "tool.poetry");
  project.name = JsonString(facts, "name");
  project.version = JsonString(facts, "version");
  project.is_package = IsPackage(project);
  project.is_plain = project.is_package && IsPlain(project);
  const Json& of_poetry = ValueAt(table, "tool.poetry.dependencies");
  project.has_poetry_dependencies = ValueAt(table, "project.dependencies").is_null() &&
                                    of_poetry.size() > of_poetry.count("python");
  const std::string build =
      DumpJson(JsonField(table, "build-system")) + ReadFile(folder + "/setup.py").value_or("");
  project.takes_version_from_git =
      project.version.empty() && (Contains(build, "scm") || Contains(build, "hatch-vcs"));
  return project;
}

bool ProjectFile::HasExtra(const std::string& name) const {
  return !ListNamed(ValueAt(table, "project.optional-dependencies"), name).is_null();
}

bool ProjectFile::HasGroup(const std::string& name) const {
  return !ListNamed(JsonField(table, "dependency-groups"), name).is_null();
}

StatusOr<Strings> ProjectFile::Dependencies(const Strings& extras) const {
  Strings dependencies = StringsIn(ValueAt(table, "project.dependencies"));
  std::set<std::string> seen;
  for (Strings pending = extras; !pending.empty();) {
    const std::string extra = std::move(pending.back());
    pending.pop_back();
    if (!HasExtra(extra) && !HasGroup(extra)) return NoSuchExtra(*this, extra);
    if (!seen.insert(CanonicalName(extra)).second) continue;
    const char* keys = HasExtra(extra) ? "project.optional-dependencies" : "dependency-groups";
    for (const Json& item : ListNamed(ValueAt(table, keys), extra)) {
      if (!item.is_string()) {
        pending.push_back(JsonString(item, "include-group"));
      } else if (const std::string text = item; CanonicalName(text) == CanonicalName(name)) {
        // One extra takes in others by requiring the project itself, as in `own[train,plots]`.
        std::ranges::move(ExtrasIn(text), std::back_inserter(pending));
      } else {
        dependencies.push_back(text);
      }
    }
  }
  return dependencies;
}

std::string ProjectFile::EntryPoints() const {
  Json groups = ValueAt(table, "project.entry-points");
  if (!groups.is_object()) groups = ValueAt(table, "tool.poetry.plugins");
  if (!groups.is_object()) groups = Json::object();
  for (const char* keys : {"tool.poetry.scripts", "project.scripts"}) {
    if (const Json& scripts = ValueAt(table, keys); scripts.is_object())
      groups["console_scripts"] = scripts;
  }
  std::string text;
  for (const auto& group : groups.items()) {
    text += Format("[{}]\n", group.key());
    for (const auto& entry : group.value().items()) {
      if (entry.value().is_string())
        text += Format("{} = {}\n", entry.key(), entry.value().get<std::string>());
    }
  }
  return text;
}

}  // namespace shunter::launcher
