#include <toml++/toml.h>

#include "base/file.h"
#include "client/launcher/member.h"
#include "client/launcher/requirements.h"

namespace shunter::launcher {

StatusOr<ProjectFile> ProjectFile::Read(const std::string& folder) {
  ProjectFile project{.is_package = Exists(folder + "/setup.py")};
  const std::string path = folder + "/pyproject.toml";
  if (!Exists(path)) return project;
  ASSIGN_OR_RETURN(const std::string text, ReadText(path));
  try {
    const toml::table table = toml::parse(text);
    project.is_package = project.is_package || table.contains("build-system");
    if (const toml::array* listed = table["project"]["dependencies"].as_array()) {
      for (const toml::node& item : *listed)
        project.dependencies.push_back(item.value_or(std::string()));
    }
  } catch (const toml::parse_error& error) {
    return InvalidArgument("{}:{}: {}.", path, error.source().begin.line, error.description());
  }
  return project;
}

}  // namespace shunter::launcher
