#include "spec/source_text.h"

#include "base/json.h"

namespace shunter::spec {
namespace {

bool IsHighSurrogate(char32_t unit) { return (unit & 0xFC00U) == 0xD800; }

char32_t JoinSurrogates(char32_t high, char32_t low) {
  return 0x10000 + ((high & 0x3FFU) << 10U) + (low & 0x3FFU);
}

// Windows PowerShell's `>` writes this.
std::string FromUtf16(std::string_view bytes, bool little_endian) {
  const auto unit = [&](size_t at) -> char32_t {
    const auto byte = [&](size_t i) { return char32_t{static_cast<unsigned char>(bytes[at + i])}; };
    return little_endian ? byte(0) | (byte(1) << 8U) : byte(1) | (byte(0) << 8U);
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    char32_t code_point = unit(at);
    if (IsHighSurrogate(code_point) && at + 3 < bytes.size()) {
      at += 2;
      code_point = JoinSurrogates(code_point, unit(at));
    }
    AppendCodePoint(code_point, text);
  }
  return text;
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
  std::string text;
  if (ConsumePrefix(bytes, "\xFF\xFE")) {
    text = FromUtf16(bytes, /*little_endian=*/true);
  } else if (ConsumePrefix(bytes, "\xFE\xFF")) {
    text = FromUtf16(bytes, /*little_endian=*/false);
  } else {
    ConsumePrefix(bytes, "\xEF\xBB\xBF");
    text = bytes;
  }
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
  std::string yaml;
  const auto escaped_unit = [&](size_t at) -> char32_t {
    return text.compare(at, 2, "\\u") == 0 ? std::stoul(text.substr(at + 2, 4), nullptr, 16) : 0;
  };
  for (size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '\\') {
      yaml += text[at] == '\t' ? ' ' : text[at];
    } else if (IsHighSurrogate(escaped_unit(at))) {
      AppendCodePoint(JoinSurrogates(escaped_unit(at), escaped_unit(at + 6)), yaml);
      at += 11;
    } else {
      yaml.append(text, at++, 2);
    }
  }
  return yaml;
}

}  // namespace shunter::spec
