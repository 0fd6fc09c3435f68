#include "reduce/kernels.h"

#include "reduce/testing.h"
#include "reduce/wire.h"

namespace shunter::reduce {
namespace {

Bytes Combined(const Kernels& kernels, Type type, Operator op, const std::vector<Bytes>& inputs) {
  std::vector<const std::byte*> pointers;
  pointers.reserve(inputs.size());
  for (const Bytes& input : inputs) pointers.push_back(input.data());
  Bytes output(inputs[0].size());
  kernels.combine(type, op, inputs.size(), pointers, output.data(), output.size());
  return output;
}

template <typename T>
T One(Type type, Operator op, const std::vector<T>& values) {
  std::vector<Bytes> inputs(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    Append(values[i], inputs[i]);
    inputs[i].resize(kUnit);
  }
  return ElementOf<T>(Combined(BestKernels(), type, op, inputs), 0);
}

TEST(KernelsTest, EveryInstructionSetGivesThePlainBits) {
  std::mt19937_64 random(1);
  for (int kind = 0; kind < kTypes * kOperators; ++kind) {
    const auto type = static_cast<Type>(kind / kOperators);
    const auto op = static_cast<Operator>(kind % kOperators);
    for (const size_t ranks : {1, 2, 3, 8, 33}) {
      const size_t count = (1 + random() % 40) * kUnit / SizeOf(type);
      std::vector<Bytes> inputs(ranks);
      for (Bytes& input : inputs) input = RandomElements(type, count, random);
      const Bytes expected = PlainReduce(type, op, inputs, ranks);
      for (const Kernels& kernels : AvailableKernels()) {
        EXPECT_TRUE(Combined(kernels, type, op, inputs) == expected)
            << kernels.name << ", " << ranks << " ranks, "
            << Describe({.count = count, .type = type, .op = op});
      }
    }
  }
}

TEST(KernelsTest, HalfPrecisionIsRoundedOnlyOnce) {
  using Half = _Float16;
  const auto big = static_cast<Half>(60000);
  EXPECT_EQ(static_cast<float>(One<Half>(Type::kFloat16, Operator::kAverage, {big, big})), 60000);
  const PlainBfloat16 one(1);
  const auto sum = One(Type::kBfloat16, Operator::kSum, std::vector{PlainBfloat16(256), one, one});
  EXPECT_EQ(static_cast<float>(sum), 258);
}

TEST(KernelsTest, IntegersWrapButTheirAverageDoesNot) {
  EXPECT_EQ(One<uint8_t>(Type::kUint8, Operator::kSum, {200, 100}), 44);
  EXPECT_EQ(One<uint8_t>(Type::kUint8, Operator::kAverage, {200, 101}), 150);
  EXPECT_EQ(One<int64_t>(Type::kInt64, Operator::kAverage, {INT64_MAX, INT64_MAX}), INT64_MAX);
  EXPECT_EQ(One<int32_t>(Type::kInt32, Operator::kAverage, {-3, 0}), -1);
}

TEST(KernelsTest, NarrowingRoundsEveryKindOfNumberToNearestEven) {
  Bytes floats;
  for (uint32_t high = 0; high <= 0xFFFF; ++high) {
    for (const uint32_t low : {0x0000, 0x0001, 0x8000, 0x8001}) Append(high << 16U | low, floats);
  }
  Append(0xFFFFFFFFU, floats);
  const size_t count = floats.size() / sizeof(float);
  const Bytes halves = PlainConvert<float, PlainBfloat16>(floats);
  const Bytes widened = PlainConvert<PlainBfloat16, float>(halves);
  for (const Kernels& kernels : AvailableKernels()) {
    Bytes result(halves.size());
    kernels.convert(Type::kFloat32, floats.data(), Type::kBfloat16, result.data(), count);
    EXPECT_TRUE(result == halves) << kernels.name;
    result.resize(floats.size());
    kernels.convert(Type::kBfloat16, halves.data(), Type::kFloat32, result.data(), count);
    EXPECT_TRUE(result == widened) << kernels.name;
    result.resize(halves.size());
    kernels.convert(Type::kFloat32, floats.data(), Type::kFloat16, result.data(), count);
    EXPECT_TRUE((result == PlainConvert<float, _Float16>(floats))) << kernels.name;
  }
}

}  // namespace
}  // namespace shunter::reduce
