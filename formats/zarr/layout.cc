#include "formats/zarr/layout.h"

#include <nlohmann/json.hpp>
#include <numeric>
#include <utility>

#include "core/boxes.h"
#include "core/fail.h"
#include "core/limit_checks.h"
#include "formats/zarr/fill_value.h"

namespace dlfeed::formats::zarr {
namespace {

using Json = nlohmann::json;

[[noreturn]] void fail_on_metadata(std::string_view what) { fail<SampleError>("Its metadata is corrupt: {}.", what); }

const Json& member_or_null(const Json& object, const char* name) {
  static const Json null;
  return object.contains(name) ? object.at(name) : null;
}

/// Version 3 has `{"name": …, "configuration": …}`, or a name alone. Version 2 has `{"id": …}`, with the settings
/// beside it.
struct Named {
  explicit Named(const Json& json)
      : name(json.is_string() ? json.get<std::string>()
                              : json.at(json.contains("id") ? "id" : "name").get<std::string>()),
        settings(json.contains("id") ? json : member_or_null(json, "configuration")) {
    constexpr std::string_view kOfNumcodecs = "numcodecs.";
    if (name.starts_with(kOfNumcodecs)) name.erase(0, kOfNumcodecs.size());
  }

  template <typename T>
  T setting(const char* key, const T& usual) const {
    return settings.contains(key) ? settings.at(key).get<T>() : usual;
  }

  std::string name;
  const Json& settings;
};

class LayoutParser {
 public:
  LayoutParser(const Json& metadata, const Limits& limits) {
    layout_.is_scalar = metadata.at("shape").empty();
    layout_.shape = lengths_in(metadata.at("shape"), 0);
    order_.resize(layout_.shape.size());
    std::iota(order_.begin(), order_.end(), 0);
    const int version = metadata.at("zarr_format").get<int>();
    if (version != 2 && version != 3)
      fail<SampleError>("It has version {} of Zarr, and dlfeed reads 2 and 3.", version);
    version == 2 ? parse_version_2(metadata) : parse_version_3(metadata);

    const std::size_t element_bytes = layout_.string_kind ? sizeof(Extent) : layout_.element.element_bytes;
    if (element_bytes == 0)
      fail<SampleError>("It holds Python objects, and dlfeed never unpickles. Save numbers or strings.");
    if (product(layout_.shape, element_bytes) >> 62 != 0) fail_on_metadata("its shape is too large");
    check_sample_bytes(product(layout_.chunk, element_bytes), limits);
    if (layout_.sharding)
      check_sample_bytes(product(layout_.sharding->shape) / product(layout_.chunk) * sizeof(Extent), limits);
    layout_.chunk_strides = layout_.chunk;
    for (std::size_t i = order_.size(), stride = element_bytes; i-- > 0; stride *= layout_.chunk[order_[i]])
      layout_.chunk_strides[order_[i]] = static_cast<std::int64_t>(stride);
    layout_.fill_value = fill_value_of(member_or_null(metadata, "fill_value"), layout_.element, layout_.string_kind);
  }

  Layout finish() && { return std::move(layout_); }

 private:
  static Shape lengths_in(const Json& list, std::int64_t least) {
    Shape lengths;
    if (!list.is_array() || list.size() >= Shape::kMaxRank) fail_on_metadata("a shape is no list of up to 15 lengths");
    for (const Json& length : list) {
      if (!length.is_number_integer() || length.get<std::int64_t>() < least || length.get<std::int64_t>() >> 62 != 0)
        fail_on_metadata("a length is out of range");
      lengths.push_back(length.get<std::int64_t>());
    }
    return lengths.empty() ? Shape{1} : lengths;
  }

  Shape chunk_in(const Json& list) const {
    const Shape chunk = lengths_in(list, 1);
    if (chunk.size() != layout_.shape.size() || product(chunk) >> 56 != 0)
      fail_on_metadata("its chunks do not fit its shape");
    return chunk;
  }

  void set_separator(std::string separator) {
    if (separator != "." && separator != "/") fail_on_metadata("its separator is neither '.' nor '/'");
    layout_.separator = std::move(separator);
  }

  void parse_version_2(const Json& metadata) {
    layout_.chunk = chunk_in(metadata.at("chunks"));
    if (!metadata.at("dtype").is_string())
      fail<SampleError>("Its type is structured, which dlfeed cannot read. Save each member as an array of its own.");
    if (metadata.at("dtype") != "|O") layout_.element.set_type(metadata.at("dtype").get<std::string>());
    if (metadata.at("order") == "F") std::ranges::reverse(order_);
    if (const Json& separator = member_or_null(metadata, "dimension_separator"); !separator.is_null())
      set_separator(separator);
    for (const Json& filter : member_or_null(metadata, "filters")) add_codec(Named(filter));
    if (const Json& compressor = member_or_null(metadata, "compressor"); !compressor.is_null())
      add_codec(Named(compressor));
  }

  void parse_version_3(const Json& metadata) {
    const Named grid(metadata.at("chunk_grid"));
    if (grid.name != "regular") fail<SampleError>("Its chunk grid '{}' is not one that dlfeed reads.", grid.name);
    layout_.chunk = chunk_in(grid.settings.at("chunk_shape"));
    const Named names(metadata.at("chunk_key_encoding"));
    if (names.name != "default" && names.name != "v2")
      fail<SampleError>("Its chunk key encoding '{}' is not one that dlfeed reads.", names.name);
    set_separator(names.setting<std::string>("separator", names.name == "v2" ? "." : "/"));
    if (names.name == "default") layout_.name_prefix = "c";
    for (const Json& transformer : member_or_null(metadata, "storage_transformers"))
      fail<SampleError>("Its storage transformer '{}' is not one that dlfeed reads.", Named(transformer).name);
    set_data_type(Named(metadata.at("data_type")));
    const Json& codecs = metadata.at("codecs");
    const bool is_sharded = codecs.size() == 1 && Named(codecs.at(0)).name == "sharding_indexed";
    if (is_sharded) set_sharding(Named(codecs.at(0)));
    for (const Json& codec : is_sharded ? Named(codecs.at(0)).settings.at("codecs") : codecs) add_codec(Named(codec));
  }

  void set_data_type(const Named& type) try {
    const auto bytes = type.setting<std::uint64_t>("length_bytes", 0);
    if (type.name == "fixed_length_utf32") return layout_.element.set_type(fmt::format("<U{}", bytes / 4));
    if (type.name == "null_terminated_bytes") return layout_.element.set_type(fmt::format("|S{}", bytes));
    // Its codec says which it is.
    if (type.name == "string" || type.name == "variable_length_bytes" || type.name == "bytes") return;
    layout_.element.dtype = dtype_named(type.name);
    layout_.element.element_bytes = size_of(layout_.element.dtype);
  } catch (const ArgumentError&) {
    fail<SampleError>("Its type is '{}', which dlfeed cannot read.", type.name);
  }

  void set_sharding(const Named& codec) {
    Layout::Sharding sharding = {std::exchange(layout_.chunk, chunk_in(codec.settings.at("chunk_shape")))};
    for (std::size_t axis = 0; axis < order_.size(); ++axis) {
      if (sharding.shape[axis] % layout_.chunk[axis] != 0) fail_on_metadata("its chunks do not divide its shards");
    }
    for (const Json& each : codec.settings.at("index_codecs")) {
      const Named of_index(each);
      if (of_index.name != "bytes" || of_index.setting<std::string>("endian", "little") != "little")
        sharding.index_codecs.add(of_index.name);
    }
    if (!sharding.index_codecs.added_bytes()) fail_on_metadata("the index of its shards is compressed");
    sharding.has_index_first = codec.setting<std::string>("index_location", "end") == "start";
    layout_.sharding = std::move(sharding);
  }

  void add_codec(const Named& codec) {
    if (codec.name == "transpose") {
      const auto axes = codec.settings.at("order").get<std::vector<std::size_t>>();
      if (layout_.is_scalar) return;
      if (!std::ranges::is_permutation(axes, order_)) fail_on_metadata("its order of axes is wrong");
      std::ranges::transform(axes, order_.begin(), [before = order_](std::size_t axis) { return before[axis]; });
    } else if (codec.name == "bytes") {
      layout_.element.is_big_endian = codec.setting<std::string>("endian", "little") == "big";
    } else if (codec.name == "vlen-utf8" || codec.name == "vlen-bytes") {
      layout_.string_kind = codec.name == "vlen-utf8" ? Kind::kText : Kind::kBytes;
    } else if (codec.name == "sharding_indexed") {
      fail<SampleError>("Its codec 'sharding_indexed' stands beside or inside another, which dlfeed does not read.");
    } else if (codec.name == "crc32c" && codec.setting<std::string>("location", "end") != "end") {
      fail<SampleError>("Its codec 'crc32c' puts the checksum first, which dlfeed does not read.");
    } else {
      layout_.codecs.add(codec.name, codec.setting<std::size_t>("elementsize", 4));
    }
  }

  Layout layout_;
  /// The axes of a stored chunk, from the outermost inwards.
  std::vector<std::size_t> order_;
};

}  // namespace

std::string Layout::file_name(const Shape& coordinates) const {
  std::string name = name_prefix;
  if (is_scalar && !name.empty()) return name;
  for (const std::int64_t number : coordinates)
    name.append(name.empty() ? "" : separator).append(std::to_string(number));
  return name;
}

Field Layout::type(bool of_whole) const {
  if (string_kind || element.element != NpyHeader::Element::kNumber) return {.kind = string_kind.value_or(Kind::kText)};
  return {.dtype = element.dtype, .shape = of_whole && !is_scalar ? shape : without_first_axis(shape)};
}

std::string Layout::storage() const {
  return "chunks of " + to_string(chunk) + (sharding ? " in shards of " + to_string(sharding->shape) : "") +
         codecs.names();
}

Layout parse_array(const Json& metadata, const Limits& limits) try {
  return LayoutParser(metadata, limits).finish();
} catch (const Json::exception&) {
  fail_on_metadata("something that an array needs is missing, or of another type");
}

}  // namespace dlfeed::formats::zarr
