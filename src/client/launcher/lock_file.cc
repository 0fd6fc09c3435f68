#include "client/launcher/lock_file.h"

#include <algorithm>
#include <array>

#include "base/file.h"
#include "client/launcher/member.h"
#include "client/launcher/poetry_lock.h"
#include "client/launcher/tool_output.h"
#include "client/launcher/version_range.h"

namespace shunter::launcher {
namespace {

constexpr std::array kToolsLocks = {"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock"};
constexpr std::array kCondaLocks = {"pixi.lock", "conda-lock.yml"};

bool IsMemberOf(const std::string& uv_lock, const ProjectFile& project) {
  const Strings members =
      StringsIn(ValueAt(ReadToml(uv_lock).value_or(Json()), "manifest.members"));
  return std::ranges::count(members, CanonicalName(project.name)) > 0;
}

// The range of versions for each package that the project itself asks for, on any machine.
StatusOr<StringMap> RangesWantedBy(const ProjectFile& project, const std::string& lock_name) {
  StringMap ranges;
  Json listed = ValueAt(project.table, "tool.poetry.dependencies");
  if (lock_name != "Pipfile.lock") {
    for (const std::string& specifier : StringsIn(ValueAt(project.table, "project.dependencies"))) {
      if (!Contains(specifier, ";")) ranges[CanonicalName(specifier)] = RangeIn(specifier);
    }
  } else if (const std::string path = project.folder + "/Pipfile"; Exists(path)) {
    ASSIGN_OR_RETURN(const Json pipfile, ReadToml(path));
    listed = JsonField(pipfile, "packages");
  }
  for (const auto& item : listed.items()) {
    if (item.key() != "python" && item.value().is_string())
      ranges[CanonicalName(item.key())] = item.value();
  }
  // These tell the tool to disregard what the project asks for.
  for (const char* keys : {"tool.uv.override-dependencies", "tool.uv.exclude-dependencies"}) {
    for (const std::string& specifier : StringsIn(ValueAt(project.table, keys)))
      ranges.erase(CanonicalName(specifier));
  }
  for (const auto& item : ValueAt(project.table, "tool.pdm.resolution.overrides").items())
    ranges.erase(CanonicalName(item.key()));
  return ranges;
}

// The tools' own checks need the network, and fail for a lock that was made with another index.
Status CheckIsCurrent(const LockedPackages& packages, const ProjectFile& project,
                      const std::string& lock_name) {
  ASSIGN_OR_RETURN(StringMap wanted, RangesWantedBy(project, lock_name));
  for (const LockedPackage& package : packages) {
    const auto range = wanted.find(CanonicalName(package.name));
    const bool is_release = package.url.empty() && package.path.empty();
    if (range != wanted.end() && !(is_release && IsOutsideRange(package.version, range->second)))
      wanted.erase(range);
  }
  if (wanted.empty()) return OkStatus();
  const auto& [name, range] = *wanted.begin();
  return InvalidArgument(
      "It is out of date: the project needs {}, and it has no such version. Lock again.",
      Quoted(Trim(Format("{} {}", name, range))));
}

// uv works out which parts of its lock a project needs.
Status AddUvLock(const std::string& path, const ProjectFile& project, const Strings& extras,
                 Requirements& requirements, Strings& warnings) {
  ASSIGN_OR_RETURN(const Json lock, ReadToml(path));
  Strings command = {"uv",
                     "export",
                     "--frozen",
                     "--format=requirements-txt",
                     "--no-emit-project",
                     "--no-editable",
                     "--color=never"};
  for (const std::string& extra : extras)
    command.push_back(Format("--{}={}", project.HasExtra(extra) ? "extra" : "group", extra));
  const StatusOr<std::string> lines = OutputOf(command, project.folder);
  if (absl::IsNotFound(lines.status()))
    return InvalidArgument("Only uv can read it, and uv is not on PATH. `pip install uv` adds it.");
  if (!lines.ok()) return InvalidArgument("uv says: {}", MessageOf(lines.status()));
  LockedPackages packages;
  for (const Json& package : JsonField(lock, "package")) {
    const std::string registry = JsonString(JsonField(package, "source"), "registry");
    packages.push_back({.name = JsonString(package, "name"),
                        .version = registry.empty() ? "" : JsonString(package, "version")});
    // An index of a package that is not needed could be one that the job cannot reach.
    if (registry.empty() || !Contains("\n" + *lines, Format("\n{}==", JsonString(package, "name"))))
      continue;
    const bool is_relative = !Contains(registry, "://") && !registry.starts_with('/');
    requirements.AddIndex(is_relative ? AbsolutePath(JoinPath(ParentOf(path), registry))
                                      : registry);
  }
  RETURN_IF_ERROR(CheckIsCurrent(packages, project, BaseName(path)));
  return requirements.AddLockedLines(*lines, ParentOf(path), warnings);
}

StatusOr<LockedPackages> PdmPackages(const Json& lock, const ProjectFile& project,
                                     const Strings& extras) {
  const Strings groups = StringsIn(ValueAt(lock, "metadata.groups"));
  for (const std::string& extra : extras) {
    if (std::ranges::count(groups, extra) == 0)
      return InvalidArgument("It has no group {}. `pdm lock -G` adds one.", Quoted(extra));
  }
  const auto is_wanted = [&](const std::string& group) {
    return !project.HasExtra(group) || std::ranges::count(extras, group) > 0;
  };
  LockedPackages packages;
  for (const Json& entry : JsonField(lock, "package")) {
    if (!entry.contains("groups"))
      return InvalidArgument("It lacks markers. Run `pdm lock --strategy inherit_metadata`.");
    // A package that is wanted with an extra has a second entry for that.
    if (entry.contains("extras") || std::ranges::none_of(StringsIn(entry["groups"]), is_wanted))
      continue;
    LockedPackage package{.name = JsonString(entry, "name"),
                          .version = JsonString(entry, "version"),
                          .marker = JsonString(entry, "marker"),
                          .url = JsonString(entry, "url"),
                          .path = JsonString(entry, "path")};
    for (const Json& file : JsonField(entry, "files"))
      package.hashes.push_back(JsonString(file, "hash"));
    if (entry.contains("git")) {
      package.url = GitUrl(JsonString(entry, "git"), JsonString(entry, "revision"),
                           JsonString(entry, "subdirectory"));
    }
    packages.push_back(std::move(package));
  }
  return packages;
}

StatusOr<LockedPackages> PipenvPackages(const Json& lock, Strings categories) {
  categories.emplace_back("default");
  LockedPackages packages;
  for (const std::string& category : categories) {
    if (!lock.contains(category))
      return InvalidArgument("It has no category {}.", Quoted(category));
    for (const auto& item : lock[category].items()) {
      const Json& entry = item.value();
      LockedPackage package{.name = item.key(),
                            .version = ReplaceAll(JsonString(entry, "version"), "=", ""),
                            .marker = JsonString(entry, "markers"),
                            .hashes = StringsIn(JsonField(entry, "hashes")),
                            .path = JsonString(entry, "path")};
      const std::string file = JsonString(entry, "file");
      if (!file.empty()) (Contains(file, "://") ? package.url : package.path) = file;
      if (entry.contains("git")) {
        package.url = GitUrl(JsonString(entry, "git"), JsonString(entry, "ref"),
                             JsonString(entry, "subdirectory"));
      }
      packages.push_back(std::move(package));
    }
  }
  return packages;
}

LockedPackage FromStandard(const Json& entry, const Strings& chosen) {
  const Json& archive = JsonField(entry, "archive");
  LockedPackage package{
      .name = JsonString(entry, "name"),
      .version = JsonString(entry, "version"),
      .marker = WithChoicesMade(JsonString(entry, "marker"), chosen),
      .index = JsonString(entry, "index"),
      .url = JsonString(archive, "url"),
      .path = JsonString(entry.contains("directory") ? entry["directory"] : archive, "path")};
  std::vector<Json> files = {archive, JsonField(entry, "sdist")};
  for (const Json& wheel : JsonField(entry, "wheels")) files.push_back(wheel);
  for (const Json& file : files) {
    if (const std::string hash = JsonString(JsonField(file, "hashes"), "sha256"); !hash.empty())
      package.hashes.push_back("sha256:" + hash);
  }
  if (const Json& vcs = JsonField(entry, "vcs"); vcs.is_object()) {
    package.url = GitUrl(JsonString(vcs, "url"), JsonString(vcs, "commit-id"),
                         JsonString(vcs, "subdirectory"));
  }
  return package;
}

StatusOr<LockedPackages> StandardPackages(const Json& lock, const Strings& extras) {
  Strings chosen = StringsIn(JsonField(lock, "default-groups"));
  for (const std::string& extra : extras) {
    if (std::ranges::count(StringsIn(JsonField(lock, "extras")), extra) == 0 &&
        std::ranges::count(StringsIn(JsonField(lock, "dependency-groups")), extra) == 0)
      return InvalidArgument("It has no extra or group {}.", Quoted(extra));
    chosen.push_back(extra);
  }
  LockedPackages packages;
  for (const Json& entry : JsonField(lock, "packages"))
    packages.push_back(FromStandard(entry, chosen));
  return packages;
}

Status AddLocked(const LockedPackages& packages, const ProjectFile& project,
                 Requirements& requirements) {
  for (const LockedPackage& package : packages) {
    requirements.AddIndex(package.index);
    if (!package.path.empty()) {
      const std::string path = AbsolutePath(
          package.path.starts_with('/') ? package.path : JoinPath(project.folder, package.path));
      if (path != project.folder) requirements.local_packages.push_back(path);
    } else if (package.url.empty() && package.version.empty()) {
      return InvalidArgument("It gives {} no version. Write it anew.", Quoted(package.name));
    } else {
      const std::string source = package.url.empty() ? "==" + package.version : " @ " + package.url;
      requirements.pins.push_back(
          {.package = package.name + source, .marker = package.marker, .hashes = package.hashes});
    }
  }
  return OkStatus();
}

Status AddOtherLock(const std::string& path, const ProjectFile& project, const Strings& extras,
                    Requirements& requirements) {
  const std::string name = BaseName(path);
  const bool is_pipenv = name == "Pipfile.lock";
  ASSIGN_OR_RETURN(const std::string json, is_pipenv ? ReadText(path, kLargestLockFile) : "");
  ASSIGN_OR_RETURN(const Json lock, is_pipenv ? ParseJsonObject(json) : ReadToml(path));
  StatusOr<LockedPackages> packages;
  Json sources;
  if (name == "poetry.lock") {
    packages = PoetryPackages(lock, project, extras);
  } else if (name == "pdm.lock") {
    packages = PdmPackages(lock, project, extras);
    sources = ValueAt(project.table, "tool.pdm.source");
  } else if (is_pipenv) {
    packages = PipenvPackages(lock, extras);
    sources = ValueAt(lock, "_meta.sources");
  } else {
    packages = StandardPackages(lock, extras);
  }
  RETURN_IF_ERROR(packages.status());
  for (const Json& source : sources) requirements.AddIndex(JsonString(source, "url"));
  RETURN_IF_ERROR(CheckIsCurrent(*packages, project, name));
  return AddLocked(*packages, project, requirements);
}

}  // namespace

bool IsLockFile(const std::string& path) {
  const std::string name = BaseName(path);
  return std::ranges::count(kToolsLocks, name) > 0 ||
         (name.starts_with("pylock.") && name.ends_with(".toml"));
}

StatusOr<std::string> FindLockFile(const ProjectFile& project) {
  Strings found;
  for (const char* name : kToolsLocks) {
    if (Exists(JoinPath(project.folder, name))) found.emplace_back(name);
  }
  if (found.size() > 1) {
    return InvalidArgument("{} has several lock files. Choose one with --requirements: {}.",
                           project.folder, JoinAlternatives(found));
  }
  // Beside a tool's own lock, the standard one is only an export of it.
  if (std::string path = JoinPath(project.folder, found.empty() ? "pylock.toml" : found[0]);
      Exists(path))
    return path;
  for (const char* name : kCondaLocks) {
    if (!Exists(JoinPath(project.folder, name))) continue;
    return InvalidArgument(
        "{}/{} locks conda packages, which a job cannot install. Activate that environment and use "
        "`shunter run -- python3 SCRIPT`, or name a file for pip with --requirements.",
        project.folder, name);
  }
  for (std::string above = project.folder; above != "/" && !project.name.empty();) {
    above = ParentOf(above);
    if (std::string path = JoinPath(above, "uv.lock"); Exists(path) && IsMemberOf(path, project))
      return path;
  }
  return "";
}

Status AddLockFile(const std::string& path, const ProjectFile& project, const Strings& extras,
                   Requirements& requirements, Strings& warnings) {
  Status added = BaseName(path) == "uv.lock"
                     ? AddUvLock(path, project, extras, requirements, warnings)
                     : AddOtherLock(path, project, extras, requirements);
  if (added.ok()) return added;
  return InvalidArgument("Cannot use {}. {}", path, MessageOf(added));
}

}  // namespace shunter::launcher
