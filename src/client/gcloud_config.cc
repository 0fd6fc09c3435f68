#include "client/gcloud_config.h"

#include "api/auth/ini.h"
#include "api/spec/document.h"
#include "api/spec/source_text.h"
#include "base/file.h"
#include "base/process.h"

namespace shunter::client {
namespace {

std::string TextOf(const std::string& path) {
  spec::Diagnostics ignored;
  return spec::DecodeSource(ReadFile(path, spec::kLargestDocument).value_or(""), ignored)
      .value_or("");
}

}  // namespace

std::string GcloudFolder() {
  const std::string folder = GetEnv("CLOUDSDK_CONFIG");
  return folder.empty() ? GetEnv("HOME") + "/.config/gcloud" : folder;
}

std::string GcloudProperty(std::string_view section, std::string_view name) {
  if (std::string value = GetEnv(ToUpper(Format("CLOUDSDK_{}_{}", section, name)).c_str());
      !value.empty())
    return value;
  std::string active = GetEnv("CLOUDSDK_ACTIVE_CONFIG_NAME");
  if (active.empty()) active = std::string(Trim(TextOf(GcloudFolder() + "/active_config")));
  const std::string text = TextOf(
      Format("{}/configurations/config_{}", GcloudFolder(), active.empty() ? "default" : active));
  return auth::IniValue(text, section, name).value_or("");
}

}  // namespace shunter::client
