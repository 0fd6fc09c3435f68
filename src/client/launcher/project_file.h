#pragma once

#include <string>

#include "base/json.h"
#include "base/status.h"

namespace shunter::launcher {

// A TOML file's tables, as JSON's objects.
StatusOr<Json> ReadToml(const std::string& path);
// The value at a path of keys such as "tool.poetry.name", or null.
const Json& ValueAt(const Json& table, std::string_view keys);
// The strings in an array; none if `list` is something else.
Strings StringsIn(const Json& list);

// What a folder's pyproject.toml and setup.py say.
struct ProjectFile {
  static StatusOr<ProjectFile> Read(const std::string& folder);

  // Its `[project]` dependencies, with those of the extras and dependency groups in `extras`.
  StatusOr<Strings> Dependencies(const Strings& extras) const;
  bool HasExtra(const std::string& name) const;
  bool HasGroup(const std::string& name) const;
  // The text of a wheel's entry_points.txt.
  std::string EntryPoints() const;

  std::string folder;
  Json table;
  std::string name;
  // Empty if only a build can tell.
  std::string version;
  // pip can build the folder. Many have the file only for their tools, or to list what they need.
  bool is_package = false;
  // It is a package of plain Python, at the top or in `src`, and all its facts are written out. So
  // it can run from its sources with no build.
  bool is_plain = false;
  // It lists its dependencies in Poetry's own syntax, which pip cannot read.
  bool has_poetry_dependencies = false;
  // Its build asks git for the version.
  bool takes_version_from_git = false;
};

}  // namespace shunter::launcher
