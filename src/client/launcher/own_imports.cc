#include "client/launcher/own_imports.h"

#include <re2/re2.h>

#include <set>

#include "base/file.h"
#include "client/launcher/member.h"

namespace shunter::launcher {
namespace {

// The dotted names that may be modules. `from a import b` gives `a.` and `a.b`.
Strings ImportedNames(std::string text) {
  static const RE2 kIgnored(R"(#.*|\\\n)");
  static const RE2 kStatement(
      R"((?m)^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]*(\([^)]*|[ \t][^;\n]*))");
  static const RE2 kName(R"(([\w.]+)(?:\s+as\s+\w+)?)");
  RE2::GlobalReplace(&text, kIgnored, " ");
  Strings names;
  re2::StringPiece rest(text);
  for (std::string package, list; RE2::FindAndConsume(&rest, kStatement, &package, &list);) {
    if (!package.empty() && !package.ends_with('.')) package += '.';
    if (!package.empty()) names.push_back(package);
    re2::StringPiece items(list);
    for (std::string name; RE2::FindAndConsume(&items, kName, &name);)
      names.push_back(package + name);
  }
  return names;
}

// The files that importing `name` from `folder` runs: its packages' and its own.
Strings FilesOfModule(std::string folder, std::string_view name) {
  Strings files;
  for (const std::string& part : Split(name, '.')) {
    if (part.empty()) break;
    folder = JoinPath(folder, part);
    for (const std::string& file : {folder + "/__init__.py", folder + ".py"}) {
      if (Exists(file)) files.push_back(file);
    }
    if (!IsFolder(folder)) break;
  }
  return files;
}

Strings FilesOfImport(const std::string& importer, std::string_view name, const Strings& roots) {
  if (name.starts_with('.')) {
    std::string folder = importer;
    while (ConsumePrefix(name, ".")) folder = ParentOf(folder);
    Strings files = FilesOfModule(folder, name);
    if (Exists(folder + "/__init__.py")) files.push_back(folder + "/__init__.py");
    return files;
  }
  for (const std::string& root : roots) {
    if (Strings files = FilesOfModule(root, name); !files.empty()) return files;
  }
  return {};
}

}  // namespace

Strings FilesImportedBy(const std::string& program, Strings roots) {
  Strings files = {AbsolutePath(program)};
  std::string home = ParentOf(files[0]);
  roots.insert(roots.begin(), home);
  while (home != ParentOf(home) && Exists(home + "/__init__.py")) home = ParentOf(home);
  roots.push_back(home);
  std::set<std::string> seen = {files[0]};
  for (size_t i = 0; i < files.size(); ++i) {
    for (const std::string& name : ImportedNames(ReadText(files[i]).value_or(""))) {
      for (const std::string& file : FilesOfImport(files[i], name, roots)) {
        if (seen.insert(file).second) files.push_back(file);
      }
    }
  }
  return files;
}

}  // namespace shunter::launcher
