#include "client/launcher/project_requirements.h"

#include <algorithm>
#include <set>

#include "base/file.h"
#include "client/launcher/lock_file.h"

namespace shunter::launcher {
namespace {

bool IsRequirementsFile(const std::string& given) {
  return given.ends_with(".txt") || IsLockFile(given) || (Exists(given) && !IsFolder(given));
}

// A requirements.txt beside a lock file is most often an export of it, and may be an old one. So it
// counts only for what the lock lacks.
Status AddBesideLock(const std::string& path, Requirements& requirements, Strings& warnings) {
  Requirements listed;
  RETURN_IF_ERROR(listed.AddFile(path, warnings));
  std::set<std::string> locked;
  for (const Pin& pin : requirements.pins) locked.insert(CanonicalName(pin.package));
  for (std::string& specifier : listed.specifiers) {
    if (!locked.contains(CanonicalName(specifier)))
      requirements.specifiers.push_back(std::move(specifier));
  }
  for (Pin& pin : listed.pins) {
    if (!locked.contains(CanonicalName(pin.package))) requirements.pins.push_back(std::move(pin));
  }
  std::ranges::move(listed.constraints, std::back_inserter(requirements.constraints));
  std::ranges::move(listed.local_packages, std::back_inserter(requirements.local_packages));
  requirements.variables.merge(listed.variables);
  return OkStatus();
}

// These go among the requirements even for a package that pip builds, since the requirements are
// installed once, and the package with each change to the code.
Status AddDeclared(const ProjectFile& project, Strings extras, Requirements& requirements,
                   Strings& warnings) {
  for (const std::string& extra : requirements.own_extras) {
    if (project.HasExtra(extra)) {
      extras.push_back(extra);
    } else {
      warnings.push_back(
          Format("The extra {} is not in pyproject.toml, so its packages are left "
                 "out. List them in the requirements.",
                 Quoted(extra)));
    }
  }
  ASSIGN_OR_RETURN(const Strings dependencies, project.Dependencies(extras));
  for (const std::string& dependency : dependencies) {
    // Hatch writes a path from the project's folder so.
    const std::string_view path = Cut(dependency, "{root:uri}").second;
    if (!path.empty()) {
      requirements.local_packages.push_back(AbsolutePath(Format("{}{}", project.folder, path)));
    } else if (const Status added = requirements.AddSpecifier(dependency); !added.ok()) {
      return InvalidArgument("{}/pyproject.toml: {}", project.folder, MessageOf(added));
    }
  }
  return OkStatus();
}

Status AddFiles(const ProjectFile& project, const Strings& files, const std::string& own_lock,
                const Strings& extras, Requirements& requirements, Strings& warnings) {
  for (const std::string& file : files) {
    if (!IsLockFile(file)) {
      RETURN_IF_ERROR(requirements.is_locked ? AddBesideLock(file, requirements, warnings)
                                             : requirements.AddFile(file, warnings));
      continue;
    }
    requirements.is_locked = true;
    // A workspace's lock lies above its members. Any other belongs to the project beside it.
    const std::string path = AbsolutePath(file);
    ASSIGN_OR_RETURN(const ProjectFile owner,
                     path == own_lock ? project : ProjectFile::Read(ParentOf(path)));
    RETURN_IF_ERROR(AddLockFile(path, owner, extras, requirements, warnings));
    requirements.python_versions = JsonString(JsonField(owner.table, "project"), "requires-python");
  }
  return OkStatus();
}

}  // namespace

StatusOr<Requirements> RequirementsOf(const ProjectFile& project, const Strings& given,
                                      const Strings& extras, Strings& warnings) {
  Requirements requirements;
  Strings files;
  for (const std::string& item : given) {
    if (IsRequirementsFile(item)) {
      files.push_back(item);
    } else {
      RETURN_IF_ERROR(requirements.AddList(item));
    }
  }
  const StatusOr<std::string> lock = FindLockFile(project);
  if (files.empty()) {
    RETURN_IF_ERROR(lock.status());
    files = {*lock, project.folder + "/requirements.txt"};
    std::erase_if(files, [](const std::string& file) { return !Exists(file); });
  }
  RETURN_IF_ERROR(AddFiles(project, files, lock.value_or(""), extras, requirements, warnings));
  if (requirements.is_locked) return requirements;
  if (files.empty() && project.has_poetry_dependencies && !project.is_package) {
    return InvalidArgument(
        "{}/pyproject.toml lists its dependencies in a way that only Poetry reads. Run `poetry "
        "lock` there.",
        project.folder);
  }
  if (files.empty() || project.is_package || !extras.empty() || !requirements.own_extras.empty())
    RETURN_IF_ERROR(AddDeclared(project, extras, requirements, warnings));
  return requirements;
}

}  // namespace shunter::launcher
