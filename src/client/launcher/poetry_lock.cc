#include "client/launcher/poetry_lock.h"

#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "client/launcher/requirements.h"

namespace shunter::launcher {
namespace {

// The markers under any of which a package is wanted. An empty one always holds.
using Markers = std::set<std::string>;

std::string AnyOf(const Markers& markers) {
  if (markers.contains("")) return "";
  return Format("({})", Join({markers.begin(), markers.end()}, ") or ("));
}

LockedPackage FromPoetry(const Json& entry, const Markers& markers, const Strings& extras) {
  LockedPackage package{.name = JsonString(entry, "name"),
                        .version = JsonString(entry, "version"),
                        .marker = WithChoicesMade(AnyOf(markers), extras)};
  for (const Json& file : JsonField(entry, "files"))
    package.hashes.push_back(JsonString(file, "hash"));
  const Json& source = JsonField(entry, "source");
  const std::string type = JsonString(source, "type");
  const std::string url = JsonString(source, "url");
  if (type == "git") {
    package.url =
        GitUrl(url, JsonString(source, "resolved_reference"), JsonString(source, "subdirectory"));
  } else if (type == "url") {
    package.url = url;
  } else {
    (type == "legacy" ? package.index : package.path) = url;
  }
  return package;
}

bool IsWanted(const std::string& group, const ProjectFile& project, const Strings& extras) {
  const Json& settings = JsonField(ValueAt(project.table, "tool.poetry.group"), group);
  return JsonField(settings, "optional") != true || std::ranges::count(extras, group) > 0;
}

// From version 2.1 on, a lock says in which groups and under which markers each package is wanted.
Markers StatedMarkers(const Json& entry, const ProjectFile& project, const Strings& extras) {
  Markers markers;
  const Json& stated = JsonField(entry, "markers");
  for (const std::string& group : StringsIn(JsonField(entry, "groups"))) {
    if (IsWanted(group, project, extras))
      markers.insert(stated.is_object() ? JsonString(stated, group) : JsonString(entry, "markers"));
  }
  return markers;
}

// Works those out for an earlier lock, by following the dependencies from the project's own.
class DependencyWalk {
 public:
  explicit DependencyWalk(const Json& lock) {
    for (const Json& entry : JsonField(lock, "package"))
      entries_.emplace(CanonicalName(JsonString(entry, "name")), &entry);
  }

  void AddProject(const Json& lock, const ProjectFile& project, const Strings& extras) {
    const Json& poetry = ValueAt(project.table, "tool.poetry");
    AddOwn(JsonField(poetry, "dependencies"));
    AddOwn(JsonField(poetry, "dev-dependencies"));
    for (const auto& group : JsonField(poetry, "group").items()) {
      if (IsWanted(group.key(), project, extras)) AddOwn(JsonField(group.value(), "dependencies"));
    }
    for (const std::string& extra : extras) {
      for (const std::string& name : StringsIn(JsonField(JsonField(lock, "extras"), extra)))
        Add(name, "");
    }
  }

  StatusOr<Markers> MarkersOf(const Json& entry) {
    const std::string name = CanonicalName(JsonString(entry, "name"));
    if (entries_.count(name) == 1 || markers_[name].empty()) return markers_[name];
    return InvalidArgument(
        "It has several versions of {}, and only a lock from Poetry 2 says which is for which "
        "machine. Run `poetry lock` with Poetry 2.",
        name);
  }

 private:
  void AddOwn(const Json& dependencies) {
    for (const auto& dependency : dependencies.items()) {
      if (JsonField(dependency.value(), "optional") != true)
        AddEdge(dependency.key(), dependency.value(), "");
    }
  }

  // A dependency with no marker of its own is wanted whenever the package that requires it is.
  void AddEdge(const std::string& name, const Json& terms, const std::string& inherited) {
    // The lock holds only the extras that something asked for, so a test for one holds.
    static const RE2 kExtraTest(R"(extra\s*==\s*"[^"]*")");
    for (const Json& choice : terms.is_array() ? terms : Json::array({terms})) {
      std::string marker = JsonString(choice, "markers");
      if (const std::string platform = JsonString(choice, "platform"); !platform.empty())
        marker = Format(R"(sys_platform == "{}")", platform);
      RE2::GlobalReplace(&marker, kExtraTest, R"(os_name != "")");
      Add(name, marker.empty() ? inherited : marker);
    }
  }

  void Add(const std::string& name, const std::string& marker) {
    const auto entry = entries_.find(CanonicalName(name));
    if (entry == entries_.end() || !markers_[entry->first].insert(marker).second) return;
    for (const auto& dependency : JsonField(*entry->second, "dependencies").items())
      AddEdge(dependency.key(), dependency.value(), marker);
  }

  std::multimap<std::string, const Json*> entries_;
  std::map<std::string, Markers> markers_;
};

}  // namespace

StatusOr<LockedPackages> PoetryPackages(const Json& lock, const ProjectFile& project,
                                        const Strings& extras) {
  for (const std::string& extra : extras) {
    if (!JsonField(lock, "extras").contains(extra) && !project.HasGroup(extra) &&
        !ValueAt(project.table, "tool.poetry.group").contains(extra))
      return InvalidArgument("It has no extra or group {}.", Quoted(extra));
  }
  DependencyWalk walk(lock);
  walk.AddProject(lock, project, extras);
  LockedPackages packages;
  for (Json entry : JsonField(lock, "package")) {
    ASSIGN_OR_RETURN(const Markers markers, entry.contains("groups")
                                                ? StatedMarkers(entry, project, extras)
                                                : walk.MarkersOf(entry));
    if (markers.empty()) continue;
    // Version 1 keeps all the hashes at its end.
    if (!entry.contains("files"))
      entry["files"] = JsonField(ValueAt(lock, "metadata.files"), JsonString(entry, "name"));
    packages.push_back(FromPoetry(entry, markers, extras));
  }
  return packages;
}

}  // namespace shunter::launcher
