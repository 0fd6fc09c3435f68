#include "client/launcher/requirements.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "base/encoding.h"
#include "base/file.h"
#include "client/launcher/member.h"

namespace shunter::launcher {
namespace {

constexpr size_t kMaxIncluded = 100;

std::string_view NameIn(std::string_view specifier) {
  return {specifier.begin(), std::ranges::find_if_not(specifier, [](char c) {
            return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
          })};
}

// pip reads the rest, but only once the job has its machine.
bool IsSpecifier(std::string_view text) {
  const std::string_view name = NameIn(text);
  const std::string_view rest = Trim(text.substr(name.size()));
  if (name.empty() || !absl::ascii_isalnum(name[0]) || Contains(text, "\n")) return false;
  if (rest.starts_with('=')) return rest.starts_with("==");
  return rest.empty() || Contains("<>!~[;@(", rest.substr(0, 1));
}

Status NoSpecifier(std::string_view text) {
  return InvalidArgument("{} is not a requirement. Write it like torch, torch==2.4 or NAME @ URL.",
                         Quoted(text));
}

// A package's metadata must name what a URL holds.
std::string Named(std::string_view url) {
  const std::string_view egg = Cut(Cut(url, "egg=").second, "&").first;
  if (!egg.empty()) return Format("{} @ {}", egg, url);
  const std::string_view path = Cut(Cut(Cut(url, "://").second, "/").second, "#").first;
  const std::string file = BaseName(Cut(path, "@").first);
  const std::string_view name = Cut(file, url.starts_with("git+") ? ".git" : "-").first;
  return Format("{} @ {}", name, url);
}

// `-r x`, `-rx`, `--requirement x` and `--requirement=x` alike.
std::pair<std::string_view, std::string_view> OptionIn(std::string_view line) {
  const size_t end = line.starts_with("--") ? line.find_first_of(" \t=") : 2;
  std::string_view value = Trim(line.substr(std::min(end, line.size())));
  ConsumePrefix(value, "=");
  return {line.substr(0, end), Trim(value)};
}

std::string_view WithoutComment(std::string_view line) {
  line = Trim(line);
  return line.starts_with('#') ? "" : Trim(Cut(Cut(line, " #").first, "\t#").first);
}

class FileReader {
 public:
  FileReader(Requirements* found, Strings* warnings) : found_(found), warnings_(warnings) {}

  Status Read(const std::string& path) {
    if (std::ranges::count(read_, AbsolutePath(path)) > 0) return OkStatus();
    if (read_.size() == kMaxIncluded)
      return InvalidArgument("Over {} files are included.", kMaxIncluded);
    read_.push_back(AbsolutePath(path));
    ASSIGN_OR_RETURN(const std::string text, ReadText(path));
    std::string joined;
    for (int number = 0; const std::string& line : Split(text + "\n", '\n')) {
      ++number;
      joined += WithoutComment(line);
      if (joined.ends_with('\\')) {
        joined.back() = ' ';
      } else if (const Status taken = Take(Trim(std::exchange(joined, "")), ParentOf(path));
                 !taken.ok()) {
        return InvalidArgument("{}:{}: {}", path, number, MessageOf(taken));
      }
    }
    return OkStatus();
  }

 private:
  Status Take(std::string_view line, const std::string& folder) {
    if (line.empty()) return OkStatus();
    if (line.starts_with('-')) return TakeOption(line, folder);
    // Such as --hash, for which a package's metadata has no place.
    const std::string_view text = Trim(Cut(Cut(line, " --").first, "\t--").first);
    const bool is_url = Contains(Cut(text, "@").first, "://");
    if (is_url && !text.starts_with("file:")) {
      found_->specifiers.push_back(Named(text));
    } else if (is_url || text.starts_with('.') || text.starts_with('/') ||
               (!Contains(text, "@") && (text.ends_with(".whl") || text.ends_with(".tar.gz")))) {
      return TakeLocal(is_url ? Cut(text, "://").second : Cut(text, "[").first, folder);
    } else if (!IsSpecifier(text)) {
      return NoSpecifier(text);
    } else if (Contains(text, "@ file:")) {
      // What `pip freeze` writes in a conda environment: a path on the machine that built it.
      found_->specifiers.emplace_back(NameIn(text));
    } else {
      found_->specifiers.emplace_back(text);
    }
    return OkStatus();
  }

  Status TakeLocal(std::string_view given, const std::string& folder) {
    const std::string path = InFolder(given, folder);
    if (!Exists(path)) return InvalidArgument("There is no {}.", path);
    // `-e .` is the code itself.
    if (path != AbsolutePath(folder)) found_->local_packages.push_back(path);
    return OkStatus();
  }

  Status TakeOption(std::string_view line, const std::string& folder) {
    static const StringMap kVariables = {{"-i", "PIP_INDEX_URL"},
                                         {"--index-url", "PIP_INDEX_URL"},
                                         {"-f", "PIP_FIND_LINKS"},
                                         {"--find-links", "PIP_FIND_LINKS"},
                                         {"--pre", "PIP_PRE"},
                                         {"--extra-index-url", "PIP_EXTRA_INDEX_URL"},
                                         {"--no-index", "PIP_NO_INDEX"},
                                         {"--trusted-host", "PIP_TRUSTED_HOST"},
                                         {"--no-binary", "PIP_NO_BINARY"},
                                         {"--only-binary", "PIP_ONLY_BINARY"},
                                         {"--prefer-binary", "PIP_PREFER_BINARY"}};
    const auto [option, value] = OptionIn(line);
    if (option == "-r" || option == "--requirement") return Read(InFolder(value, folder));
    if (option == "-e" || option == "--editable") return Take(value, folder);
    const std::string name = Lookup(kVariables, option);
    if (name.empty()) {
      warnings_->push_back(
          Format("A job cannot carry the requirements' line {}, so it is left out.", Quoted(line)));
      return OkStatus();
    }
    std::string& held = found_->variables[name];
    const bool is_list =
        name == "PIP_FIND_LINKS" || name == "PIP_EXTRA_INDEX_URL" || name == "PIP_TRUSTED_HOST";
    const bool is_path = name == "PIP_FIND_LINKS" && !Contains(value, "://");
    const std::string word =
        is_path ? "file://" + ReplaceAll(PercentEncode(InFolder(value, folder)), "%2F", "/")
                : std::string(value);
    held = Format("{}{}", is_list && !held.empty() ? held + " " : "", value.empty() ? "1" : word);
    return OkStatus();
  }

  static std::string InFolder(std::string_view path, const std::string& folder) {
    return AbsolutePath(path.starts_with('/') ? std::string(path) : Format("{}/{}", folder, path));
  }

  Requirements* found_;
  Strings* warnings_;
  Strings read_;
};

}  // namespace

Status Requirements::AddFile(const std::string& path, Strings& warnings) {
  return FileReader(this, &warnings).Read(path);
}

Status Requirements::AddList(std::string_view list) {
  Strings items;
  for (const std::string& piece : Split(list, ',')) {
    const bool goes_on =
        !items.empty() && (NameIn(Trim(piece)).empty() ||
                           (Contains(items.back(), "[") && !Contains(items.back(), "]")));
    if (goes_on) {
      items.back() += "," + piece;
    } else {
      items.emplace_back(Trim(piece));
    }
  }
  for (std::string& item : items) {
    if (!IsSpecifier(item)) return NoSpecifier(item);
    specifiers.push_back(std::move(item));
  }
  return OkStatus();
}

void Requirements::Remove(std::string_view name) {
  std::erase_if(specifiers,
                [&](const std::string& given) { return ToLower(NameIn(given)) == ToLower(name); });
}

}  // namespace shunter::launcher
