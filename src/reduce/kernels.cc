// Highway compiles this file once for each instruction set, by including it again.
#include "reduce/kernels.h"

#include <cstring>
#include <limits>
#include <vector>

#include "reduce/wire.h"

// Summing waits for memory and is a tenth of a reducer's work, so wider vectors would gain little.
// Those of x86 have the bits below AVX2's.
#define HWY_DISABLED_TARGETS \
  (HWY_SSSE3 | HWY_SSE4 | (HWY_AVX2 - 1) | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "reduce/kernels.cc"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shunter::reduce::HWY_NAMESPACE {  // NOLINT(readability-identifier-naming)
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// A codec reads stored elements into lanes of the type that they are combined in, and writes them
// back.
template <typename T, typename Lanes = hn::ScalableTag<T>>
struct Plain {
  using Stored = T;
  using Tag = Lanes;
  static HWY_INLINE auto Load(const Stored* from) { return hn::LoadU(Tag(), from); }
  static HWY_INLINE void Store(hn::Vec<Tag> value, Stored* to) { hn::StoreU(value, Tag(), to); }
};

// Not every instruction set multiplies bytes.
template <typename T>
struct Byte {
  using Stored = T;
  using Tag = hn::ScalableTag<int32_t>;
  static HWY_INLINE auto Load(const Stored* from) {
    return hn::PromoteTo(Tag(), hn::LoadU(hn::Rebind<T, Tag>(), from));
  }
  static HWY_INLINE void Store(hn::Vec<Tag> value, Stored* to) {
    const hn::Rebind<uint8_t, Tag> bytes;
    hn::StoreU(hn::DemoteTo(bytes, hn::And(value, hn::Set(Tag(), 0xFF))), bytes,
               reinterpret_cast<uint8_t*>(to));
  }
};

// Highway's own conversion cuts the low bits off instead of rounding.
struct Bfloat16 {
  using Stored = uint16_t;
  using Tag = hn::ScalableTag<float>;
  using Words = hn::RebindToUnsigned<Tag>;
  using Halves = hn::Rebind<uint16_t, Tag>;
  static HWY_INLINE auto Load(const Stored* from) {
    return hn::BitCast(Tag(), hn::ShiftLeft<16>(hn::PromoteTo(Words(), hn::LoadU(Halves(), from))));
  }
  static HWY_INLINE void Store(hn::Vec<Tag> value, Stored* to) {
    const Words words;
    const auto bits = hn::BitCast(words, value);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::ShiftRight<16>(hn::Add(bits, hn::Add(odd, hn::Set(words, 0x7FFF))));
    // The carry would turn some NaNs into numbers.
    const auto kept =
        hn::IfThenElse(hn::RebindMask(words, hn::IsNaN(value)), hn::Set(words, 0x7FC0), rounded);
    hn::StoreU(hn::DemoteTo(Halves(), hn::BitCast(hn::RebindToSigned<Tag>(), kept)), Halves(), to);
  }
};

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_NEON
struct Float16 {
  using Stored = hwy::float16_t;
  using Tag = hn::ScalableTag<float>;
  using Halves = hn::Rebind<Stored, Tag>;
  static HWY_INLINE auto Load(const Stored* from) {
    return hn::PromoteTo(Tag(), hn::LoadU(Halves(), from));
  }
  static HWY_INLINE void Store(hn::Vec<Tag> value, Stored* to) {
    hn::StoreU(hn::DemoteTo(Halves(), value), Halves(), to);
  }
};
#else
// Where the processor cannot convert, Highway loses infinities and NaNs. The compiler does not.
struct Float16 {
  using Stored = _Float16;
  using Tag = hn::CappedTag<float, 1>;
  static HWY_INLINE auto Load(const Stored* from) {
    return hn::Set(Tag(), static_cast<float>(*from));
  }
  static HWY_INLINE void Store(hn::Vec<Tag> value, Stored* to) {
    *to = static_cast<Stored>(hn::GetLane(value));
  }
};
#endif

template <Operator kOp, typename Tag>
HWY_INLINE hn::Vec<Tag> Apply(Tag tag, hn::Vec<Tag> a, hn::Vec<Tag> b) {
  constexpr bool kIsFloat = hwy::IsFloat<hn::TFromD<Tag>>();
  if constexpr (kOp == Operator::kMin || kOp == Operator::kMax) {
    auto take_b = kOp == Operator::kMin ? hn::Lt(b, a) : hn::Lt(a, b);
    if constexpr (kIsFloat) take_b = hn::Or(take_b, hn::IsNaN(b));
    return hn::IfThenElse(take_b, b, a);
  } else if constexpr (kIsFloat) {
    return kOp == Operator::kProduct ? hn::Mul(a, b) : hn::Add(a, b);
  } else {
    // Unsigned, so that wrapping around is defined.
    const hn::RebindToUnsigned<Tag> bits;
    const auto x = hn::BitCast(bits, a);
    const auto y = hn::BitCast(bits, b);
    return hn::BitCast(tag, kOp == Operator::kProduct ? hn::Mul(x, y) : hn::Add(x, y));
  }
}

template <Operator kOp, typename Tag>
HWY_INLINE hn::Vec<Tag> Finish(Tag tag, hn::Vec<Tag> total, uint32_t divisor) {
  using T = hn::TFromD<Tag>;
  if constexpr (hwy::IsFloat<T>()) {
    if constexpr (kOp == Operator::kAverage)
      total = hn::Div(total, hn::Set(tag, static_cast<T>(divisor)));
    // Which NaN survives an operation differs between processors.
    total =
        hn::IfThenElse(hn::IsNaN(total), hn::Set(tag, std::numeric_limits<T>::quiet_NaN()), total);
  }
  return total;
}

using Inputs = std::span<const std::byte* const>;

template <typename Codec, Operator kOp>
void Fold(uint32_t divisor, Inputs inputs, std::byte* output, size_t bytes) {
  using Stored = Codec::Stored;
  const typename Codec::Tag tag;
  const size_t lanes = hn::Lanes(tag);
  const size_t count = bytes / sizeof(Stored);
  auto* to = reinterpret_cast<Stored*>(output);
  static_assert(kUnit / sizeof(Stored) % (2 * hn::MaxLanes(typename Codec::Tag())) == 0);
  // Two vectors at a time, which halves the cost of walking the inputs.
  for (size_t i = 0; i < count; i += 2 * lanes) {
    const auto* from = reinterpret_cast<const Stored*>(inputs[0]) + i;
    auto first = Codec::Load(from);
    auto second = Codec::Load(from + lanes);
    for (const std::byte* input : inputs.subspan(1)) {
      from = reinterpret_cast<const Stored*>(input) + i;
      first = Apply<kOp>(tag, first, Codec::Load(from));
      second = Apply<kOp>(tag, second, Codec::Load(from + lanes));
    }
    Codec::Store(Finish<kOp>(tag, first, divisor), to + i);
    Codec::Store(Finish<kOp>(tag, second, divisor), to + i + lanes);
  }
}

// Vector units do not divide integers. The sum is wide enough never to wrap.
template <typename T>
void AverageIntegers(uint32_t divisor, Inputs inputs, std::byte* output, size_t bytes) {
  using Wide = std::conditional_t<sizeof(T) == 8, __int128, int64_t>;
  for (size_t i = 0; i < bytes / sizeof(T); ++i) {
    Wide total = 0;
    for (const std::byte* input : inputs) total += reinterpret_cast<const T*>(input)[i];
    reinterpret_cast<T*>(output)[i] = static_cast<T>(total / int64_t{divisor});
  }
}

template <typename Codec>
void CombineAs(Operator op, uint32_t divisor, Inputs inputs, std::byte* output, size_t bytes) {
  switch (op) {
    case Operator::kSum:
      return Fold<Codec, Operator::kSum>(divisor, inputs, output, bytes);
    case Operator::kProduct:
      return Fold<Codec, Operator::kProduct>(divisor, inputs, output, bytes);
    case Operator::kMin:
      return Fold<Codec, Operator::kMin>(divisor, inputs, output, bytes);
    case Operator::kMax:
      return Fold<Codec, Operator::kMax>(divisor, inputs, output, bytes);
    case Operator::kAverage:
      if constexpr (hwy::IsFloat<hn::TFromD<typename Codec::Tag>>()) {
        return Fold<Codec, Operator::kAverage>(divisor, inputs, output, bytes);
      } else {
        return AverageIntegers<typename Codec::Stored>(divisor, inputs, output, bytes);
      }
  }
}

void Combine(Type type, Operator op, uint32_t divisor, Inputs inputs, std::byte* output,
             size_t bytes) {
  switch (type) {
    case Type::kFloat32:
      return CombineAs<Plain<float>>(op, divisor, inputs, output, bytes);
    case Type::kFloat64:
      return CombineAs<Plain<double>>(op, divisor, inputs, output, bytes);
    case Type::kFloat16:
      return CombineAs<Float16>(op, divisor, inputs, output, bytes);
    case Type::kBfloat16:
      return CombineAs<Bfloat16>(op, divisor, inputs, output, bytes);
    case Type::kInt32:
      return CombineAs<Plain<int32_t>>(op, divisor, inputs, output, bytes);
    case Type::kInt64:
      return CombineAs<Plain<int64_t>>(op, divisor, inputs, output, bytes);
    case Type::kInt8:
      return CombineAs<Byte<int8_t>>(op, divisor, inputs, output, bytes);
    case Type::kUint8:
      return CombineAs<Byte<uint8_t>>(op, divisor, inputs, output, bytes);
  }
}

// Goes through aligned copies, which the compiler removes for whole vectors.
template <typename From, typename To>
HWY_INLINE void ConvertVector(const std::byte* from, std::byte* to, size_t count) {
  constexpr size_t kLanes = hn::MaxLanes(typename From::Tag());
  std::array<typename From::Stored, kLanes> source{};
  std::array<typename To::Stored, kLanes> result{};
  std::memcpy(source.data(), from, count * sizeof source[0]);
  To::Store(From::Load(source.data()), result.data());
  std::memcpy(to, result.data(), count * sizeof result[0]);
}

template <typename From, typename To>
void ConvertAll(const std::byte* from, std::byte* to, size_t count) {
  constexpr size_t kLanes = hn::MaxLanes(typename From::Tag());
  for (; count >= kLanes; count -= kLanes) {
    ConvertVector<From, To>(from, to, kLanes);
    from += kLanes * sizeof(typename From::Stored);
    to += kLanes * sizeof(typename To::Stored);
  }
  if (count > 0) ConvertVector<From, To>(from, to, count);
}

template <typename Half>
void ConvertHalves(bool narrows, const std::byte* from, std::byte* to, size_t count) {
  using Float32 = Plain<float, typename Half::Tag>;
  if (narrows) return ConvertAll<Float32, Half>(from, to, count);
  ConvertAll<Half, Float32>(from, to, count);
}

void Convert(Type from_type, const std::byte* from, Type to_type, std::byte* to, size_t count) {
  const bool narrows = from_type == Type::kFloat32;
  if (from_type == to_type) {
    std::memcpy(to, from, count * SizeOf(to_type));
  } else if ((narrows ? to_type : from_type) == Type::kFloat16) {
    ConvertHalves<Float16>(narrows, from, to, count);
  } else {
    ConvertHalves<Bfloat16>(narrows, from, to, count);
  }
}

}  // namespace
}  // namespace shunter::reduce::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace shunter::reduce {

#define SHUNTER_KERNELS(label, target) \
  Kernels { .name = (label), .combine = target::Combine, .convert = target::Convert }

// Highway's own dispatch lives in a shared library, which a static reducer cannot link.
std::span<const Kernels> AvailableKernels() {
  static const std::vector<Kernels> kAvailable = [] {
    std::vector<Kernels> available;
#if HWY_TARGETS & HWY_AVX2
    if (__builtin_cpu_supports("x86-64-v3")) available.push_back(SHUNTER_KERNELS("AVX2", N_AVX2));
#endif
    available.push_back(SHUNTER_KERNELS("baseline", HWY_NAMESPACE));
    return available;
  }();
  return kAvailable;
}

}  // namespace shunter::reduce
#endif
