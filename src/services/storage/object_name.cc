#include "services/storage/object_name.h"

#include <climits>

namespace shunter::storage {
namespace {

// `a//b` is a legal name, and a common one: AIP_MODEL_DIR already ends in a slash.
constexpr std::string_view kEmptySegment = ".shunter-empty";

bool IsText(std::string_view name) {
  return IsUtf8(name) &&
         name.find_first_of(std::string_view("\0\r\n", 3)) == std::string_view::npos;
}

}  // namespace

StatusOr<std::string> PathOfObject(std::string_view name) {
  const auto refuse = [&](std::string_view why) {
    return InvalidArgument("{} cannot be an object's name: {}.", Quoted(name), why);
  };
  if (name.empty() || name.size() > kLongestObjectName)
    return refuse("it must be 1 to 1024 bytes long");
  if (!IsText(name)) return refuse("it must be UTF-8, without line breaks");
  Strings segments = Split(name.substr(0, name.size() - (name.ends_with('/') ? 1 : 0)), '/');
  for (std::string& segment : segments) {
    if (segment == "." || segment == "..") {
      return refuse(R"(a bucket is a folder, so "." and ".." cannot stand between slashes)");
    }
    if (segment.size() > NAME_MAX) {
      return refuse("a bucket is a folder, so at most 255 bytes can stand between slashes");
    }
    if (segment.starts_with(kReservedPrefix))
      return refuse("names that start with .shunter- are reserved");
    if (segment.empty()) segment = kEmptySegment;
  }
  return Join(segments, "/");
}

StatusOr<std::string> PathOfFolder(std::string_view prefix) {
  return prefix.empty() ? std::string() : PathOfObject(prefix);
}

std::string FolderAbove(std::string name) {
  name.pop_back();
  name.erase(name.rfind('/') + 1);
  return name;
}

bool IsReserved(std::string_view entry) {
  return entry.starts_with(kReservedPrefix) && entry != kEmptySegment;
}

std::optional<std::string> SegmentOfEntry(std::string_view entry) {
  if (entry == kEmptySegment) return "";
  if (entry == "." || entry == ".." || IsReserved(entry) || !IsText(entry)) return std::nullopt;
  return std::string(entry);
}

}  // namespace shunter::storage
