#include "client/launcher/requirements.h"

#include <absl/strings/ascii.h>

#include <re2/re2.h>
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

std::string FileUrl(const std::string& path) { return "file://" + PercentEncodePath(path); }

void AppendWord(std::string& list, std::string_view word) {
  if (std::ranges::count(Split(list, ' '), word) == 0)
    list = Format("{}{}{}", list, list.empty() ? "" : " ", word);
}

Strings HashesIn(std::string_view line) {
  static const RE2 kHash(R"(\s--hash[=\s]\s*(\S+))");
  Strings hashes;
  re2::StringPiece rest(line.data(), line.size());
  for (std::string hash; RE2::FindAndConsume(&rest, kHash, &hash);) hashes.push_back(hash);
  return hashes;
}

Pin PinOf(std::string_view specifier, Strings hashes) {
  // A URL may hold a semicolon, so there the one before a marker must follow a space.
  const auto [package, marker] = Cut(specifier, Contains(specifier, "://") ? " ;" : ";");
  const std::string_view name = NameIn(package);
  std::string_view rest = Trim(package.substr(name.size()));
  if (rest.starts_with('[')) rest = Trim(Cut(rest, "]").second);
  return {.package = Format("{}{}{}", name, rest.starts_with('@') ? " " : "", rest),
          .marker = std::string(Trim(marker)),
          .hashes = std::move(hashes)};
}

bool IsExact(const Pin& pin) {
  return Contains(pin.package, " @") ||
         (Contains(pin.package, "==") && !Contains(pin.package, "*"));
}

std::string LineOf(const Pin& pin) {
  return pin.marker.empty() ? pin.package : Format("{} ; {}", pin.package, pin.marker);
}

class FileReader {
 public:
  enum class Kind : uint8_t { kRequirements, kConstraints, kLock };

  FileReader(Requirements* found, Strings* warnings) : found_(found), warnings_(warnings) {}

  Status Read(const std::string& path, Kind kind) {
    const std::pair file(AbsolutePath(path), kind);
    if (std::ranges::count(read_, file) > 0) return OkStatus();
    if (read_.size() == kMaxIncluded)
      return InvalidArgument("Over {} files are included.", kMaxIncluded);
    read_.push_back(file);
    ASSIGN_OR_RETURN(const std::string text, ReadText(path, kLargestLockFile));
    return ReadLines(text, path, kind);
  }

  Status ReadLines(std::string_view text, const std::string& path, Kind kind) {
    std::string joined;
    for (int number = 0; const std::string& line : Split(Format("{}\n", text), '\n')) {
      ++number;
      joined += WithoutComment(line);
      if (joined.ends_with('\\')) {
        joined.back() = ' ';
        continue;
      }
      const Line whole{
          .place = Format("{}:{}", path, number), .folder = ParentOf(path), .kind = kind};
      if (const Status taken = Take(Trim(std::exchange(joined, "")), whole); !taken.ok())
        return InvalidArgument("{}: {}", whole.place, MessageOf(taken));
    }
    return OkStatus();
  }

  // pip has the same rule, since one package that goes unchecked could be anything.
  Status CheckHashesAreComplete() const {
    if (!needs_hashes_ || first_without_hash_.empty()) return OkStatus();
    return InvalidArgument(
        "{} has no --hash, and where one requirement has, all must. `uv pip compile "
        "--generate-hashes` and `pip-compile --generate-hashes` write them.",
        first_without_hash_);
  }

 private:
  struct Line {
    std::string place;
    std::string folder;
    Kind kind;
  };

  Status Take(std::string_view text, const Line& line) {
    if (text.empty()) return OkStatus();
    if (text.starts_with('-')) return TakeOption(text, line);
    Strings hashes = HashesIn(text);
    text = Trim(Cut(Cut(text, " --").first, "\t--").first);
    const bool is_url = Contains(Cut(text, "@").first, "://");
    if (is_url && !text.starts_with("file:"))
      return TakeSpecifier(Named(text), std::move(hashes), line);
    const std::string_view path = Trim(Cut(text, " ;").first);
    if (is_url || text.starts_with('.') || text.starts_with('/') ||
        (!Contains(text, "@") && (path.ends_with(".whl") || path.ends_with(".tar.gz"))))
      return TakeLocal(is_url ? PercentDecode(Cut(path, "://").second) : std::string(path), line);
    if (!IsSpecifier(text)) return NoSpecifier(text);
    // What `pip freeze` writes in a conda environment: a path on the machine that built it.
    if (Contains(text, "@ file:") && line.kind != Kind::kLock) text = NameIn(text);
    return TakeSpecifier(std::string(text), std::move(hashes), line);
  }

  Status TakeSpecifier(std::string text, Strings hashes, const Line& line) {
    Pin pin = PinOf(text, std::move(hashes));
    if (line.kind == Kind::kConstraints) {
      if (!pin.hashes.empty())
        return InvalidArgument("A constraint cannot carry hashes. Include this file with -r.");
      found_->constraints.push_back(LineOf(pin));
    } else if (line.kind == Kind::kLock || !pin.hashes.empty()) {
      if (!IsExact(pin))
        return InvalidArgument("{} has a hash, so it needs one version, after ==.", Quoted(text));
      needs_hashes_ = true;
      found_->pins.push_back(std::move(pin));
    } else {
      if (first_without_hash_.empty())
        first_without_hash_ = Format("{}: {}", line.place, Quoted(text));
      found_->specifiers.push_back(std::move(text));
    }
    return OkStatus();
  }

  Status TakeLocal(std::string_view given, const Line& line) {
    const std::string path = InFolder(Cut(given, "[").first, line.folder);
    if (!Exists(path)) return InvalidArgument("There is no {}.", path);
    // `-e .` is the code itself. In a workspace's lock it is the top, which a member may require.
    if (path == AbsolutePath(line.folder) && line.kind != Kind::kLock) {
      std::ranges::move(ExtrasIn(given), std::back_inserter(found_->own_extras));
    } else if (line.kind != Kind::kConstraints) {
      found_->local_packages.push_back(path);
    }
    return OkStatus();
  }

  Status TakeOption(std::string_view text, const Line& line) {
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
    const auto [option, value] = OptionIn(text);
    if (option == "-r" || option == "--requirement")
      return Read(InFolder(value, line.folder), line.kind);
    if (option == "-c" || option == "--constraint")
      return Read(InFolder(value, line.folder), Kind::kConstraints);
    if (option == "-e" || option == "--editable") return Take(value, line);
    if (option == "--require-hashes") {
      needs_hashes_ = true;
      return OkStatus();
    }
    const std::string name = Lookup(kVariables, option);
    if (name.empty()) {
      warnings_->push_back(
          Format("A job cannot carry the requirements' line {}, so it is left out.", Quoted(text)));
      return OkStatus();
    }
    std::string& held = found_->variables[name];
    const bool is_list =
        name == "PIP_FIND_LINKS" || name == "PIP_EXTRA_INDEX_URL" || name == "PIP_TRUSTED_HOST";
    const bool is_path = name == "PIP_FIND_LINKS" && !Contains(value, "://");
    const std::string word = is_path ? FileUrl(InFolder(value, line.folder)) : std::string(value);
    if (!is_list) held.clear();
    AppendWord(held, value.empty() ? "1" : word);
    return OkStatus();
  }

  static std::string InFolder(std::string_view path, const std::string& folder) {
    return AbsolutePath(path.starts_with('/') ? std::string(path) : Format("{}/{}", folder, path));
  }

  Requirements* found_;
  Strings* warnings_;
  std::vector<std::pair<std::string, Kind>> read_;
  bool needs_hashes_ = false;
  std::string first_without_hash_;
};

}  // namespace

std::string CanonicalName(std::string_view specifier) {
  static const RE2 kSeparators("[-_.]+");
  std::string name = ToLower(NameIn(specifier));
  RE2::GlobalReplace(&name, kSeparators, "-");
  return name;
}

Strings ExtrasIn(std::string_view specifier) {
  Strings extras = Split(ReplaceAll(Cut(Cut(specifier, "[").second, "]").first, " ", ""), ',');
  std::erase(extras, "");
  return extras;
}

std::string RangeIn(std::string_view specifier) {
  std::string range = PinOf(specifier, {}).package.substr(NameIn(specifier).size());
  std::erase_if(range, [](char c) { return c == '(' || c == ')'; });
  return range;
}

Status Requirements::AddFile(const std::string& path, Strings& warnings) {
  FileReader reader(this, &warnings);
  RETURN_IF_ERROR(reader.Read(path, FileReader::Kind::kRequirements));
  return reader.CheckHashesAreComplete();
}

Status Requirements::AddLockedLines(std::string_view text, const std::string& folder,
                                    Strings& warnings) {
  return FileReader(this, &warnings)
      .ReadLines(text, JoinPath(folder, "(the exported lock)"), FileReader::Kind::kLock);
}

void Requirements::AddIndex(const std::string& place) {
  // pip asks PyPI anyway, or else the mirror that the machine has in its place.
  if (place.empty() || place.starts_with("https://pypi.org/simple")) return;
  const bool is_folder = place.starts_with('/');
  AppendWord(variables[is_folder ? "PIP_FIND_LINKS" : "PIP_EXTRA_INDEX_URL"],
             is_folder ? FileUrl(place) : place);
}

Status Requirements::AddSpecifier(std::string specifier) {
  if (!IsSpecifier(specifier)) return NoSpecifier(specifier);
  specifiers.push_back(std::move(specifier));
  return OkStatus();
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
  for (std::string& item : items) RETURN_IF_ERROR(AddSpecifier(std::move(item)));
  return OkStatus();
}

void Requirements::Remove(std::string_view name) {
  const auto is_it = [wanted = CanonicalName(name)](const std::string& specifier) {
    return CanonicalName(specifier) == wanted;
  };
  std::erase_if(specifiers, is_it);
  std::erase_if(pins, [&](const Pin& pin) { return is_it(pin.package); });
}

std::string Requirements::LockText() const {
  std::string text;
  for (const Pin& pin : pins) {
    text += LineOf(pin);
    for (const std::string& hash : pin.hashes) text += " --hash=" + hash;
    text += '\n';
  }
  return text;
}

std::string Requirements::ConstraintsText() const {
  std::string text;
  for (const std::string& constraint : constraints) text += constraint + "\n";
  for (const Pin& pin : pins) {
    // pip would fetch a URL again for each package that requires it.
    if (!Contains(pin.package, " @")) text += LineOf(pin) + "\n";
  }
  return text;
}

}  // namespace shunter::launcher
