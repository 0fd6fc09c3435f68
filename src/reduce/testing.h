#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <random>
#include <vector>

#include "reduce/error.h"
#include "reduce/operation.h"

// For tests only: the arithmetic of an all-reduce, one element at a time.
namespace shunter::reduce {

using Bytes = std::vector<std::byte>;

template <typename T>
T ElementOf(const Bytes& bytes, size_t index) {
  T value{};
  std::memcpy(&value, bytes.data() + index * sizeof value, sizeof value);
  return value;
}

template <typename T>
void Append(T value, Bytes& bytes) {
  bytes.resize(bytes.size() + sizeof value);
  std::memcpy(bytes.data() + bytes.size() - sizeof value, &value, sizeof value);
}

// By rounding to eight bits of precision, so that it shares no trick with the kernels.
struct PlainBfloat16 {
  uint16_t bits = 0;

  PlainBfloat16() = default;
  explicit PlainBfloat16(float value) {
    if (std::isfinite(value) && value != 0) {
      const double step = std::ldexp(1.0, std::max(std::ilogb(value), -126) - 7);
      value = static_cast<float>(std::nearbyint(value / step) * step);
    }
    bits = std::isnan(value) ? 0x7FC0 : std::bit_cast<uint32_t>(value) >> 16U;
  }
  explicit operator float() const { return std::bit_cast<float>(uint32_t{bits} << 16U); }
};

// NOLINTBEGIN(bugprone-signed-char-misuse): int8 is a number here.
template <typename Stored, typename Wide>
Stored PlainElement(Operator op, const std::vector<Bytes>& inputs, size_t divisor, size_t index) {
  constexpr bool kIsFloat = std::is_floating_point_v<Wide>;
  auto total = static_cast<Wide>(ElementOf<Stored>(inputs[0], index));
  for (size_t rank = 1; rank < inputs.size(); ++rank) {
    const auto next = static_cast<Wide>(ElementOf<Stored>(inputs[rank], index));
    if (op == Operator::kSum || op == Operator::kAverage) total += next;
    if (op == Operator::kProduct) total *= next;
    if (op == Operator::kMin) total = std::min(total, next);
    if (op == Operator::kMax) total = std::max(total, next);
    if constexpr (kIsFloat) {
      if (std::isnan(next)) total = next;
    } else if (op == Operator::kProduct) {
      total = static_cast<Stored>(total);
    }
  }
  if (op == Operator::kAverage) total /= static_cast<Wide>(divisor);
  if constexpr (kIsFloat) {
    if (std::isnan(total)) total = std::numeric_limits<Wide>::quiet_NaN();
  }
  return static_cast<Stored>(total);
}
// NOLINTEND(bugprone-signed-char-misuse)

template <typename Stored, typename Wide>
Bytes PlainReduceAs(Operator op, const std::vector<Bytes>& inputs, size_t divisor) {
  Bytes result;
  for (size_t i = 0; i < inputs[0].size() / sizeof(Stored); ++i)
    Append(PlainElement<Stored, Wide>(op, inputs, divisor, i), result);
  return result;
}

inline Bytes PlainReduce(Type type, Operator op, const std::vector<Bytes>& inputs, size_t divisor) {
  static constexpr std::array kByType = {
      PlainReduceAs<float, float>,      PlainReduceAs<double, double>,
      PlainReduceAs<_Float16, float>,   PlainReduceAs<PlainBfloat16, float>,
      PlainReduceAs<int32_t, __int128>, PlainReduceAs<int64_t, __int128>,
      PlainReduceAs<int8_t, __int128>,  PlainReduceAs<uint8_t, __int128>};
  return kByType.at(static_cast<size_t>(type))(op, inputs, divisor);
}

template <typename From, typename To>
Bytes PlainConvert(const Bytes& from) {
  Bytes to;
  for (size_t i = 0; i < from.size() / sizeof(From); ++i)
    Append(static_cast<To>(ElementOf<From>(from, i)), to);
  return to;
}

// Any bits at all, ordinary numbers whose sum depends on its order, and the awkward ones.
inline Bytes RandomElements(Type type, size_t count, std::mt19937_64& random) {
  static constexpr std::array kAwkward = {0.0,    -0.0, HUGE_VAL, -HUGE_VAL, double{NAN},
                                          65504., 6e-8, 1e-40,    3.39e38,   5e-324};
  std::normal_distribution<double> normal;
  Bytes bytes;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t kind = random() % 16;
    const double value = kind == 0 ? kAwkward.at(random() % kAwkward.size()) : normal(random);
    if (kind == 1 || type >= Type::kInt32) {
      Append(random(), bytes);
      bytes.resize((i + 1) * SizeOf(type));
    } else if (type == Type::kFloat64) {
      Append(value, bytes);
    } else if (type == Type::kFloat32) {
      Append(static_cast<float>(value), bytes);
    } else if (type == Type::kFloat16) {
      Append(static_cast<_Float16>(value), bytes);
    } else {
      Append(PlainBfloat16(static_cast<float>(value)), bytes);
    }
  }
  return bytes;
}

// The message of what `function` throws, or "".
inline std::string ErrorOf(const std::function<void()>& function) {
  try {
    function();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace shunter::reduce
