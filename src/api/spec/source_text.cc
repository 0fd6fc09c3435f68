#include "api/spec/source_text.h"

#include <iconv.h>

#include <memory>

#include "base/json.h"

namespace shunter::spec {
namespace {

// Windows PowerShell's `>` writes UTF-16. The text ends at a faulty character, with a byte that is
// not UTF-8, so that it is reported with its line.
std::string FromUtf16(std::string bytes) {
  const std::unique_ptr<void, decltype(&iconv_close)> converter(iconv_open("UTF-8", "UTF-16"),
                                                                iconv_close);
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  size_t in_left = bytes.size();
  size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  text.resize(text.size() - out_left);
  return in_left == 0 ? text : text + '\xFF';
}

std::optional<std::string_view> FaultOf(std::string_view line) {
  if (line.find('\0') != std::string_view::npos) {
    return "this is not a text file: it holds a NUL byte. Save it as YAML or JSON, in UTF-8.";
  }
  if (!IsUtf8(line)) return "this line is not UTF-8. Save the file as UTF-8.";
  const std::string_view content = line.substr(std::min(line.find_first_not_of(" -"), line.size()));
  const std::string_view after_key =
      content.substr(std::min(content.find_first_of(": "), content.size()));
  if (content.starts_with("\u00A0") || after_key.starts_with(":\u00A0")) {
    return "this line has no-break spaces, as copied from a web page. Replace them with plain "
           "spaces.";
  }
  if (line.starts_with("```")) return "this line is a Markdown fence. Remove it and its twin.";
  return std::nullopt;
}

}  // namespace

std::optional<std::string> DecodeSource(std::string_view bytes, Diagnostics& diagnostics) {
  ConsumePrefix(bytes, "\xEF\xBB\xBF");
  std::string text(bytes);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) text = FromUtf16(text);
  text = ReplaceAll(ReplaceAll(text, "\r\n", "\n"), "\r", "\n");
  // So that a block of text at the very end reads the same whether or not an editor ended the file.
  if (!text.ends_with('\n')) text += '\n';

  int number = 0;
  for (const std::string& line : Split(text, '\n')) {
    ++number;
    if (const auto fault = FaultOf(line)) {
      diagnostics.push_back({.message = std::string(*fault), .line = number});
      return std::nullopt;
    }
  }
  return text;
}

std::string JsonAsYaml(std::string text) {
  if (!Json::accept(text)) return text;
  // YAML allows no tab as indentation, and writes a pair of surrogates as one escape.
  constexpr size_t kPairLength = 12;
  std::string yaml;
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\') {
      yaml += text[at] == '\t' ? ' ' : text[at];
    } else if (const std::string start = ToLower(text.substr(at, 4));
               start >= R"(\ud8)" && start <= R"(\udb)") {
      yaml += Json::parse(Format(R"("{}")", text.substr(at, kPairLength))).get<std::string>();
      at += kPairLength - 1;
    } else {
      yaml.append(text, at++, 2);
    }
  }
  return yaml;
}

}  // namespace shunter::spec
