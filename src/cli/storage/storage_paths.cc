#include "cli/storage/storage_paths.h"

#include <filesystem>

namespace shunter::cli {
namespace {

namespace fs = std::filesystem;

Status NeedsRecursive(const std::string& path) {
  return InvalidArgument("{} is a folder. Add -r to take all that is in it.", path);
}

StatusOr<Expansion> ExpandLocal(const std::string& path, bool recursive) {
  const std::string name = BaseName(AbsolutePath(path));
  if (path != "-" && !Exists(path)) return NotFound("{} does not exist.", path);
  if (path == "-" || !IsFolder(path))
    return Expansion{.matches = {{.path = path, .relative = name}}, .single = true};
  if (!recursive) return NeedsRecursive(path);
  Expansion expansion;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(path, error);
       !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (std::error_code broken_link; entry->is_regular_file(broken_link)) {
      expansion.matches.push_back(
          {.path = entry->path(), .relative = name / entry->path().lexically_relative(path)});
    } else if (entry->is_symlink(broken_link)) {
      expansion.skipped.push_back(
          {.name = entry->path(), .reason = "it is a link that leads to no file"});
    } else if (!entry->is_directory(broken_link)) {
      expansion.skipped.push_back(
          {.name = entry->path(), .reason = "it is a pipe, a socket or a device"});
    }
  }
  if (error) return ErrorFromErrno(error.value(), "Cannot list " + path);
  return expansion;
}

}  // namespace

std::optional<client::StorageClient::Query> PatternQuery(const std::string& object) {
  const size_t wild = object.find_first_of("*?");
  if (wild == std::string::npos) return std::nullopt;
  return client::StorageClient::Query{
      .prefix = object.substr(0, wild), .glob = object, .recursive = true};
}

StatusOr<Expansion> Expand(client::StorageClient& storage, const std::string& path,
                           bool recursive) {
  if (!IsObjectUri(path)) return ExpandLocal(path, recursive);
  ASSIGN_OR_RETURN(const resource::ObjectUri uri, resource::ParseObjectUri(path));
  if (uri.object != AsPrefix(uri.object)) {
    Status object = storage.Stat(uri).status();
    if (object.ok())
      return Expansion{.matches = {{.path = path, .relative = BaseName(uri.object)}},
                       .single = true};
    if (!absl::IsNotFound(object)) return object;
  }

  auto query = PatternQuery(uri.object)
                   .value_or(client::StorageClient::Query{.prefix = AsPrefix(uri.object),
                                                          .recursive = true});
  const bool is_folder = query.glob.empty();
  if (is_folder && !recursive) query.limit = 1;
  if (!is_folder && recursive) query.glob += "{,/**}";
  const std::string named = UriOf(uri.bucket, query.prefix);
  const size_t outside = named.rfind('/', named.size() - (is_folder ? 2 : 1)) + 1;
  Expansion expansion;
  query.on_skipped = [&](client::SkippedFile skipped) {
    skipped.name = UriOf(uri.bucket, skipped.name);
    expansion.skipped.push_back(std::move(skipped));
  };
  RETURN_IF_ERROR(storage.List(uri.bucket, query, [&](const client::ObjectSummary& object) {
    const std::string found = UriOf(uri.bucket, object.name);
    expansion.matches.push_back({.path = found, .relative = found.substr(outside)});
    return OkStatus();
  }));
  if (expansion.matches.empty() && expansion.skipped.empty() && !uri.object.empty())
    return NotFound("Nothing matches {}.", path);
  if (is_folder && !recursive) return NeedsRecursive(path);
  return expansion;
}

}  // namespace shunter::cli
