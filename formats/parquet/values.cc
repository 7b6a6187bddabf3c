#include "formats/parquet/values.h"

#include <array>

#include "core/cast.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/parquet/integer_encodings.h"

namespace dlfeed::formats::parquet {
namespace {

/// The timestamps of Impala and older Spark: nanoseconds into a day, and the Julian day.
std::uint64_t nanoseconds_since_1970(Bytes int96) {
  constexpr std::uint64_t kJulianDayOf1970 = 2'440'588;
  constexpr std::uint64_t kNanosecondsInDay = 86'400'000'000'000;
  return (load<std::uint32_t>(int96, 8) - kJulianDayOf1970) * kNanosecondsInDay + load<std::uint64_t>(int96);
}

template <typename Number>
void gather(Bytes from, std::span<const std::uint32_t> indices, std::span<std::byte> into) {
  for (std::size_t i = 0; i < indices.size(); ++i)
    store(into, i * sizeof(Number), load<Number>(from, indices[i] * sizeof(Number)));
}

/// Works in two steps. The first undoes the encoding, and gives values of the physical type: byte arrays as `strings`,
/// and all else end to end. The second converts those to the field's type.
class ValueDecoder {
 public:
  ValueDecoder(const Leaf& leaf, Values encoded, const Limits& limits)
      : leaf_(leaf),
        limits_(limits),
        encoded_(std::move(encoded)),
        count_(encoded_.count),
        in_(Bytes(*encoded_.bytes).subspan(encoded_.start)) {}

  Values decode(Encoding encoding, const GetDictionary& dictionary) {
    using enum Physical;
    const Physical physical = leaf_.physical;
    if (count_ == 0) return {encoded_.bytes};
    if (encoding == Encoding::kDictionary || encoding == Encoding::kPlainDictionary) return look_up(*dictionary());
    if (physical == kBoolean && (encoding == Encoding::kPlain || encoding == Encoding::kRunLength))
      return booleans(encoding);
    if (encoding == Encoding::kPlain) return converted(plain());
    if (encoding == Encoding::kDeltaIntegers && (physical == kInt32 || physical == kInt64))
      return converted(delta_integers());
    if (encoding == Encoding::kDeltaLengths && physical == kByteArray) return converted(delta_lengths());
    if (encoding == Encoding::kDeltaStrings && physical >= kByteArray) return converted(delta_strings());
    if (encoding == Encoding::kByteStreamSplit && leaf_.width() != 0) return converted(joined_streams());
    fail<SampleError>("A page has the encoding {}, which is unknown for its type.", static_cast<int>(encoding));
  }

 private:
  /// Values in new memory, and that memory.
  std::pair<Values, std::span<std::byte>> allocate(std::uint64_t size) const {
    check_sample_bytes(size, limits_);
    const auto bytes = std::make_shared<std::vector<std::byte>>(size);
    return {{bytes, count_}, *bytes};
  }

  Extent extent_in_page(Bytes part) const {
    return {static_cast<std::uint64_t>(part.data() - encoded_.bytes->data()), part.size()};
  }

  Values plain() {
    Values values = encoded_;
    in_.take(product(std::array{count_}, leaf_.width()));
    if (leaf_.physical != Physical::kByteArray) return values;
    values.strings.resize(count_);
    for (Extent& string : values.strings) string = extent_in_page(in_.take_sized());
    return values;
  }

  Values booleans(Encoding encoding) {
    const auto [values, bytes] = allocate(count_);
    const std::span numbers(reinterpret_cast<std::uint8_t*>(bytes.data()), count_);
    encoding == Encoding::kPlain ? unpack_bits(in_, 1, numbers) : decode_runs(in_.take_sized(), 1, numbers);
    if (std::ranges::max(numbers) > 1) fail_on_corrupt_page();
    return values;
  }

  Values delta_integers() {
    const std::vector<std::uint64_t> numbers = decode_deltas(in_, count_);
    const auto [values, bytes] = allocate(count_ * leaf_.width());
    cast_elements(numbers.data(), DType::kUInt64, bytes.data(), leaf_.width() == 4 ? DType::kUInt32 : DType::kUInt64,
                  count_);
    return values;
  }

  Values delta_lengths() {
    Values values = encoded_;
    values.strings.reserve(count_);
    for (const std::uint64_t length : decode_deltas(in_, count_))
      values.strings.push_back(extent_in_page(in_.take(static_cast<std::uint32_t>(length))));
    return values;
  }

  /// Each string is a prefix of the one before it, and a suffix of its own.
  Values delta_strings() {
    const std::vector<std::uint64_t> prefixes = decode_deltas(in_, count_);
    const std::vector<Extent> suffixes = delta_lengths().strings;
    std::vector<Extent> strings(count_);
    Extent before;
    for (std::size_t i = 0; i < count_; before = strings[i++]) {
      const auto prefix = static_cast<std::uint32_t>(prefixes[i]);
      strings[i] = {before.end(), prefix + suffixes[i].size};
      if (prefix > before.size || (leaf_.width() != 0 && strings[i].size != leaf_.width())) fail_on_corrupt_page();
    }
    auto [values, bytes] = allocate(before.end());
    for (std::size_t i = 0; i < count_; ++i) {
      const std::uint64_t prefix = strings[i].size - suffixes[i].size;
      std::byte* const to = bytes.data() + strings[i].offset;
      if (i != 0) copy_bytes(bytes.subspan(strings[i - 1].offset, prefix), to);
      copy_bytes(Bytes(*encoded_.bytes).subspan(suffixes[i].offset, suffixes[i].size), to + prefix);
    }
    values.strings = std::move(strings);
    return std::move(values);
  }

  /// The first bytes of all values come first, then their second bytes, and so on.
  Values joined_streams() {
    const std::size_t width = leaf_.width();
    if (in_.rest().size() != product(std::array{count_}, width)) fail_on_corrupt_page();
    const auto [values, bytes] = allocate(count_ * width);
    for (std::size_t place = 0; place < width; ++place) {
      const Bytes stream = in_.take(count_);
      for (std::size_t i = 0; i < count_; ++i) bytes[i * width + place] = stream[i];
    }
    return values;
  }

  Values converted(Values stored) const {
    const Field& field = leaf_.type.field;
    const auto extent_of = [&](std::size_t i) {
      return leaf_.width() == 0 ? stored.strings[i] : Extent{stored.start + i * leaf_.width(), leaf_.width()};
    };
    if (field.kind != Kind::kArray) {
      for (std::size_t i = stored.strings.size(); i < count_; ++i) stored.strings.push_back(extent_of(i));
      return stored;
    }
    const std::size_t width = size_of(field.dtype);
    if (!leaf_.decimal && width == leaf_.width()) return {stored.bytes, count_, stored.start, {}, stored.file_offset};
    const auto [values, bytes] = allocate(count_ * width);
    for (std::size_t i = 0; i < count_; ++i) {
      const Bytes number = Bytes(*stored.bytes).subspan(extent_of(i).offset, extent_of(i).size);
      if (leaf_.decimal) {
        if (number.size() > tables::Decimal::kMostBytes)
          fail<SampleError>("A decimal has {} bytes, which is too many.", number.size());
        leaf_.decimal->convert(number, leaf_.physical >= Physical::kByteArray ? std::endian::big : std::endian::little,
                               &bytes[i * width]);
      } else if (leaf_.physical == Physical::kInt96) {
        store(bytes, i * width, nanoseconds_since_1970(number));
      } else {
        copy_bytes(number.first(width), &bytes[i * width]);
      }
    }
    return values;
  }

  Values look_up(const Values& dictionary) {
    const auto bits = std::to_integer<unsigned>(in_.take(1)[0]);
    std::vector<std::uint32_t> indices(count_);
    decode_runs(in_.rest(), bits, std::span(indices));
    if (std::ranges::max(indices) >= dictionary.count) fail_on_corrupt_page();
    if (leaf_.type.field.kind != Kind::kArray) {
      Values values = {dictionary.bytes, count_, 0, std::vector<Extent>(count_), dictionary.file_offset};
      for (std::size_t i = 0; i < count_; ++i) values.strings[i] = dictionary.strings[indices[i]];
      return values;
    }
    const std::size_t width = size_of(leaf_.type.field.dtype);
    const auto [values, bytes] = allocate(count_ * width);
    const auto gather_numbers = width == 8   ? gather<std::uint64_t>
                                : width == 4 ? gather<std::uint32_t>
                                : width == 2 ? gather<std::uint16_t>
                                             : gather<std::uint8_t>;
    gather_numbers(Bytes(*dictionary.bytes).subspan(dictionary.start), indices, bytes);
    return values;
  }

  const Leaf& leaf_;
  const Limits& limits_;
  Values encoded_;
  std::size_t count_;
  PageCursor in_;
};

}  // namespace

Values decode_values(const Leaf& leaf, Encoding encoding, Values encoded, const GetDictionary& dictionary,
                     const Limits& limits) {
  return ValueDecoder(leaf, std::move(encoded), limits).decode(encoding, dictionary);
}

}  // namespace dlfeed::formats::parquet
