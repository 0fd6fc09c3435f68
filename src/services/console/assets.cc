#include "services/console/assets.h"

#include <map>

#include "base/encoding.h"

// NOLINTBEGIN(modernize-avoid-c-arrays, readability-identifier-naming): see cmake/Embed.cmake.
extern "C" const char embedded_web_begin[], embedded_web_end[], embedded_web_sha256[];
// NOLINTEND(modernize-avoid-c-arrays, readability-identifier-naming)

namespace shunter::console {
namespace {

// Only the program's own files may run or load, and no other page may frame this one. The terminal
// writes style elements.
constexpr const char* kPolicy =
    "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' "
    "data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

// web/build.mjs writes each as a line of its name and size, and then its bytes.
std::map<std::string_view, std::string_view> Unpack() {
  std::map<std::string_view, std::string_view> files;
  for (std::string_view rest(embedded_web_begin, embedded_web_end); !rest.empty();) {
    const auto [line, after] = Cut(rest, "\n");
    const auto [name, size] = Cut(line, " ");
    files[name] = after.substr(0, ParseInt(size).value_or(0));
    rest = after.substr(files[name].size());
  }
  return files;
}

std::string TypeOf(std::string_view name) {
  if (name.ends_with(".js")) return "text/javascript";
  if (name.ends_with(".css")) return "text/css";
  if (name.ends_with(".svg")) return "image/svg+xml";
  return name.ends_with(".html") ? "text/html" : "text/plain";
}

}  // namespace

http::Response AssetAt(std::string_view path, std::string_view known) {
  static const auto kFiles = Unpack();
  const auto file = kFiles.find(ConsumePrefix(path, "assets/") ? path : "index.html");
  if (file == kFiles.end()) return http::ErrorResponse(NotFound("The console has no such file."));
  const std::string tag = Format("\"{:.16}\"", static_cast<const char*>(embedded_web_sha256));
  return {.status = known == tag ? 304 : 200,
          .headers = {{"Content-Type", TypeOf(file->first) + "; charset=utf-8"},
                      {"ETag", tag},
                      {"Cache-Control", "no-cache"},
                      {"Content-Security-Policy", kPolicy},
                      {"Referrer-Policy", "same-origin"},
                      {"X-Content-Type-Options", "nosniff"}},
          .body = known == tag ? "" : std::string(file->second)};
}

std::pair<std::string, std::string> AttachmentHeader(std::string_view file_name) {
  return {"Content-Disposition", "attachment; filename*=UTF-8''" + PercentEncode(file_name)};
}

}  // namespace shunter::console
