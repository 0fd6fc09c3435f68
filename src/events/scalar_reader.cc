#include "events/scalar_reader.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <optional>

#include "proto/event_file.pb.h"

namespace shunter::events {
namespace {

namespace fs = std::filesystem;

template <typename Number>
std::optional<Number> OnlyValue(const Tensor& tensor, const auto& list) {
  if (list.size() == 1) return static_cast<Number>(list[0]);
  if (tensor.tensor_content().size() != sizeof(Number)) return std::nullopt;
  Number number{};
  std::memcpy(&number, tensor.tensor_content().data(), sizeof number);
  return number;
}

double FromHalf(uint32_t bits) {
  const auto exponent = static_cast<int>((bits >> 10U) & 0x1FU);
  const uint32_t fraction = bits & 0x3FFU;
  double size = std::ldexp(fraction + (exponent == 0 ? 0 : 1024), std::max(exponent, 1) - 25);
  if (exponent == 31) size = fraction == 0 ? HUGE_VAL : NAN;
  return (bits & 0x8000U) == 0 ? size : -size;
}

std::optional<double> NumberOf(const Summary::Value& value) {
  if (value.has_simple_value()) return value.simple_value();
  const Tensor& tensor = value.tensor();
  if (std::ranges::any_of(tensor.tensor_shape().dim(),
                          [](const auto& dimension) { return dimension.size() != 1; }))
    return std::nullopt;
  switch (tensor.dtype()) {
    case Tensor::FLOAT:
      return OnlyValue<float>(tensor, tensor.float_val());
    case Tensor::DOUBLE:
      return OnlyValue<double>(tensor, tensor.double_val());
    case Tensor::INT32:
      return OnlyValue<int32_t>(tensor, tensor.int_val());
    case Tensor::INT64:
      return OnlyValue<int64_t>(tensor, tensor.int64_val());
    case Tensor::HALF:
    case Tensor::BFLOAT16: {
      const std::optional<uint32_t> bits = OnlyValue<uint16_t>(tensor, tensor.half_val());
      if (!bits) return std::nullopt;
      return tensor.dtype() == Tensor::HALF ? FromHalf(*bits) : std::bit_cast<float>(*bits << 16U);
    }
    default:
      return std::nullopt;
  }
}

}  // namespace

void ScalarReader::FindFiles() {
  std::error_code error;
  fs::recursive_directory_iterator entry(folder_, fs::directory_options::skip_permission_denied,
                                         error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const fs::path& path = entry->path();
    if (Contains(path.filename().native(), "tfevents"))
      files_.try_emplace(path.lexically_relative(folder_), path);
  }
}

void ScalarReader::ReadNew(const std::function<void(const Scalar&)>& visit) {
  FindFiles();
  Event event;
  for (auto& [path, file] : files_) {
    const std::string run = fs::path(path).parent_path();
    const auto decode = [&](std::string_view record) {
      if (!event.ParseFromArray(record.data(), static_cast<int>(record.size()))) return;
      for (const Summary::Value& value : event.summary().value()) {
        if (const std::optional<double> number = NumberOf(value)) {
          visit({.run = run,
                 .tag = value.tag(),
                 .step = event.step(),
                 .wall_time = event.wall_time(),
                 .value = *number});
        }
      }
    };
    file.ReadNew(decode).IgnoreError();
  }
}

}  // namespace shunter::events
