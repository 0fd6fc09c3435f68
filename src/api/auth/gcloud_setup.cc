#include "api/auth/gcloud_setup.h"

#include <sqlite3.h>

#include <memory>

#include "api/auth/ini.h"
#include "base/file.h"
#include "base/json.h"

namespace shunter::auth {
namespace {

// Without this file, gcloud's first run empties the configuration.
constexpr const char* kActiveConfig = "active_config";
constexpr const char* kDefaultConfig = "configurations/config_default";
constexpr const char* kAccountsFile = "credentials.db";

using Database = std::unique_ptr<sqlite3, decltype(&sqlite3_close)>;
using SqliteMemory = std::unique_ptr<char, decltype(&sqlite3_free)>;

// Google's notebooks pass the active account on as a job's service account, so it looks like one.
std::string AccountOf(const ClientSetup& setup) {
  return Format("shunter@{}.iam.gserviceaccount.com", setup.project);
}

// `config` with each default that it does not set. gcloud refuses a section that comes twice.
std::string WithDefaults(std::string_view config, const ClientSetup& setup) {
  std::string text = Format("\n{}\n", config);
  const auto add = [&](const std::string& section, const std::string& name,
                       const std::string& value) {
    if (IniValue(config, section, name)) return;
    const std::string heading = Format("\n[{}]\n", section);
    if (!Contains(text, heading)) text += heading;
    text.insert(text.find(heading) + heading.size(), Format("{} = {}\n", name, value));
  };
  add("core", "project", setup.project);
  add("core", "account", AccountOf(setup));
  add("compute", "region", setup.region);
  add("ai", "region", setup.region);
  return Format("{}\n", Trim(text));
}

// `gcloud auth list` shows the rows of this table. Requests take their token from
// CLOUDSDK_AUTH_ACCESS_TOKEN_FILE, so the row needs no real credential.
StatusOr<Database> OpenWithAccount(const std::string& path, const std::string& account) {
  const std::string credential = DumpJson({{"type", "authorized_user"},
                                           {"client_id", "shunter"},
                                           {"client_secret", "shunter"},
                                           {"refresh_token", "unused"}});
  const SqliteMemory script(
      sqlite3_mprintf(
          "PRAGMA busy_timeout = 10000; PRAGMA page_size = 512; PRAGMA synchronous = OFF;"
          "CREATE TABLE IF NOT EXISTS credentials (account_id TEXT PRIMARY KEY, value BLOB);"
          "INSERT OR IGNORE INTO credentials VALUES (%Q, %Q);",
          account.c_str(), credential.c_str()),
      sqlite3_free);
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open(path.c_str(), &handle);
  Database database(handle, sqlite3_close);
  if (opened != SQLITE_OK ||
      sqlite3_exec(handle, script.get(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    return FailedPrecondition("Cannot add an account to gcloud's {}: {}. Remove that file.", path,
                              sqlite3_errmsg(handle));
  }
  return database;
}

}  // namespace

StatusOr<StringMap> GcloudFiles(const ClientSetup& setup) {
  ASSIGN_OR_RETURN(const Database accounts, OpenWithAccount(":memory:", AccountOf(setup)));
  sqlite3_int64 size = 0;
  const SqliteMemory bytes(
      reinterpret_cast<char*>(sqlite3_serialize(accounts.get(), "main", &size, 0)), sqlite3_free);
  if (!bytes) return absl::ResourceExhaustedError("There is no memory for gcloud's accounts.");
  return StringMap{{kActiveConfig, "default"},
                   {kDefaultConfig, WithDefaults("", setup)},
                   {kAccountsFile, std::string(bytes.get(), size)}};
}

Status PrepareGcloudFolder(const ClientSetup& setup) {
  const std::string& folder = setup.gcloud_folder;
  const std::string mark = JoinPath(folder, "shunter_defaults_added");
  if (Exists(mark)) return OkStatus();
  const std::string config = JoinPath(folder, kDefaultConfig);
  RETURN_IF_ERROR(MakeFolders(ParentOf(config)));
  RETURN_IF_ERROR(ReplaceFile(config, WithDefaults(ReadFile(config).value_or(""), setup),
                              Durability::kSurvivesProcess));
  if (const std::string active = JoinPath(folder, kActiveConfig); !Exists(active))
    RETURN_IF_ERROR(ReplaceFile(active, "default", Durability::kSurvivesProcess));
  RETURN_IF_ERROR(OpenWithAccount(JoinPath(folder, kAccountsFile), AccountOf(setup)).status());
  return WriteFile(mark, "");
}

}  // namespace shunter::auth
