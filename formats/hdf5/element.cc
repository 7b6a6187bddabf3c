#include "formats/hdf5/element.h"

#include <array>
#include <bit>
#include <string>

#include "core/fail.h"
#include "core/handle.h"

namespace dlfeed::formats::hdf5 {
namespace {

using Class = Element::Class;

[[noreturn]] void fail_on_type(std::string_view what) {
  fail<SampleError>("Its type is {}, which dlfeed cannot read.", what);
}

std::string member_name(hid_t type, unsigned member) {
  const Handle<char, H5free_memory> name(H5Tget_member_name(type, member));
  return name ? name.get() : "";
}

bool equals(hid_t a, hid_t b) { return checked(H5Tequal(a, b)) > 0; }

Element numbers(DType dtype, hid_t type) {
  const bool is_big_endian = H5Tget_order(type) == H5T_ORDER_BE;
  Element element = {.dtype = dtype, .bytes = size_of(dtype), .is_big_endian = is_big_endian};
  if (H5Tget_class(type) == H5T_FLOAT) {
    const Id usual = stored_type(dtype);
    if (is_big_endian) checked(H5Tset_order(usual, H5T_ORDER_BE));
    element.needs_conversion = !equals(type, usual);
  } else {
    element.needs_conversion = H5Tget_size(type) != element.bytes || H5Tget_precision(type) != 8 * element.bytes;
  }
  if (element.needs_conversion) element.is_big_endian = false;
  return element;
}

Element integers(hid_t type) {
  const std::size_t bytes = H5Tget_size(type);
  if (bytes == 0 || bytes > 8) fail_on_type(fmt::format("an integer of {} bytes", bytes));
  // The library's conversions trust these numbers.
  if (H5Tget_precision(type) == 0 ||
      static_cast<std::size_t>(H5Tget_offset(type)) + H5Tget_precision(type) > 8 * bytes) {
    fail<SampleError>("Its type is corrupt.");
  }
  const bool is_signed = H5Tget_class(type) == H5T_INTEGER && H5Tget_sign(type) == H5T_SGN_2;
  return numbers(dtype_named(fmt::format("{}int{}", is_signed ? "" : "u", 8 * std::bit_ceil(bytes))), type);
}

/// A float of another make becomes the narrowest of ours that holds it, or float64.
Element floats(hid_t type) {
  std::size_t sign_at = 0;
  std::size_t exponent_at = 0;
  std::size_t exponent = 0;
  std::size_t mantissa_at = 0;
  std::size_t mantissa = 0;
  checked(H5Tget_fields(type, &sign_at, &exponent_at, &exponent, &mantissa_at, &mantissa));
  const std::size_t bytes = H5Tget_size(type);
  if (bytes > 16 || sign_at >= 8 * bytes || exponent == 0 || exponent > 32 || exponent_at + exponent > 8 * bytes ||
      mantissa == 0 || mantissa_at + mantissa > 8 * bytes) {
    fail<SampleError>("Its type is corrupt.");
  }
  if (bytes <= 2 && exponent <= 5 && mantissa <= 10) return numbers(DType::kFloat16, type);
  return numbers(bytes <= 4 && exponent <= 8 && mantissa <= 23 ? DType::kFloat32 : DType::kFloat64, type);
}

Element complex_of(hid_t part) {
  Element element = floats(part);
  if (element.needs_conversion || element.dtype == DType::kFloat16) fail_on_type("complex numbers of an unusual float");
  element.dtype = element.dtype == DType::kFloat32 ? DType::kComplex64 : DType::kComplex128;
  element.bytes *= 2;
  return element;
}

Element enumeration(hid_t type) {
  Element element = integers(Id(H5Tget_super(type)));
  if (element.bytes == 1 && H5Tget_nmembers(type) == 2) {
    std::array<std::uint8_t, 2> values{};
    const bool has_names =
        H5Tenum_valueof(type, "FALSE", values.data()) >= 0 && H5Tenum_valueof(type, "TRUE", &values[1]) >= 0;
    if (has_names && values[0] == 0 && values[1] == 1) element.dtype = DType::kBool;
  }
  return element;
}

Element compound(hid_t type) {
  std::vector<std::string> names(checked(H5Tget_nmembers(type)));
  for (unsigned member = 0; member < names.size(); ++member) names[member] = member_name(type, member);
  if (names == std::vector<std::string>{"r", "i"} && H5Tget_member_class(type, 0) == H5T_FLOAT) {
    const Id real(H5Tget_member_type(type, 0));
    const std::size_t bytes = H5Tget_size(real);
    if (equals(real, Id(H5Tget_member_type(type, 1))) && H5Tget_size(type) == 2 * bytes &&
        H5Tget_member_offset(type, 1) == bytes) {
      return complex_of(real);
    }
  }
  fail<SampleError>("Its type is a compound of {}. Ask for one member, by adding '/{}' to the name.",
                    quoted_list(names, std::identity()), names.empty() ? "" : names[0]);
}

Element array(hid_t type) {
  Element element = element_of(Id(H5Tget_super(type)));
  if (element.of != Class::kNumbers || !element.axes.empty()) fail_on_type("an array of other things than numbers");
  element.axes.resize(checked(H5Tget_array_ndims(type)));
  checked(H5Tget_array_dims2(type, element.axes.data()));
  std::size_t stored_bytes = H5Tget_size(Id(H5Tget_super(type)));
  for (const hsize_t length : element.axes) {
    if (__builtin_mul_overflow(stored_bytes, length, &stored_bytes)) stored_bytes = 0;
    element.bytes *= length;
  }
  if (stored_bytes != H5Tget_size(type)) fail<SampleError>("Its type is corrupt.");
  return element;
}

Element varying(hid_t type) {
  Element element = element_of(Id(H5Tget_super(type)));
  if (element.of != Class::kNumbers) fail_on_type("a variable-length sequence of other things than numbers");
  element.of = Class::kVaryingNumbers;
  element.bytes = sizeof(hvl_t);
  return element;
}

Id float16_type() {
  Id type(H5Tcopy(H5T_IEEE_F32LE));
  checked(H5Tset_fields(type, 15, 10, 5, 0, 10));
  checked(H5Tset_size(type, 2));
  checked(H5Tset_ebias(type, 15));
  return type;
}

Id bool_type() {
  Id type(H5Tenum_create(H5T_STD_I8LE));
  for (const std::int8_t value : std::array<std::int8_t, 2>{0, 1})
    checked(H5Tenum_insert(type, value == 0 ? "FALSE" : "TRUE", &value));
  return type;
}

Id complex_type(hid_t part) {
  const std::size_t bytes = H5Tget_size(part);
  Id type(H5Tcreate(H5T_COMPOUND, 2 * bytes));
  checked(H5Tinsert(type, "r", 0, part));
  checked(H5Tinsert(type, "i", bytes, part));
  return type;
}

}  // namespace

Element element_of(hid_t type) {
  switch (H5Tget_class(type)) {
    case H5T_INTEGER:
    case H5T_BITFIELD:
      return integers(type);
    case H5T_FLOAT:
      return floats(type);
    case H5T_ENUM:
      return enumeration(type);
    case H5T_COMPOUND:
      return compound(type);
#if H5_VERSION_GE(2, 0, 0)
    case H5T_COMPLEX:
      return complex_of(Id(H5Tget_super(type)));
#endif
    case H5T_ARRAY:
      return array(type);
    case H5T_VLEN:
      return varying(type);
    case H5T_STRING:
      return {.of = checked(H5Tis_variable_str(type)) > 0 ? Class::kVaryingString : Class::kFixedString,
              .bytes = H5Tget_size(type),
              .padding = H5Tget_strpad(type)};
    case H5T_OPAQUE:
      return {.of = Class::kOpaque, .bytes = H5Tget_size(type)};
    case H5T_REFERENCE:
      fail_on_type("a reference to other objects");
    case H5T_TIME:
      fail_on_type("a time");
    default:
      fail_on_type("of an unknown class");
  }
}

Id memory_type(hid_t type, const Element& element) {
  if (!element.needs_conversion) return Id(H5Tcopy(type));
  Id wanted = stored_type(element.dtype);
  if (!element.axes.empty())
    wanted = Id(H5Tarray_create2(wanted, static_cast<unsigned>(element.axes.size()), element.axes.data()));
  return element.varies() ? Id(H5Tvlen_create(wanted)) : std::move(wanted);
}

Id stored_type(DType dtype) {
  const std::size_t bytes = size_of(dtype);
  switch (dtype) {
    case DType::kBool:
      return bool_type();
    case DType::kFloat16:
      return float16_type();
    case DType::kFloat32:
    case DType::kFloat64:
      return Id(H5Tcopy(bytes == 4 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE));
    case DType::kComplex64:
    case DType::kComplex128:
      return complex_type(bytes == 8 ? H5T_IEEE_F32LE : H5T_IEEE_F64LE);
    default: {
      Id type(H5Tcopy(std::array{H5T_STD_U8LE, H5T_STD_U16LE, H5T_STD_U32LE, H5T_STD_U64LE}[std::countr_zero(bytes)]));
      if (name_of(dtype).starts_with("int")) checked(H5Tset_sign(type, H5T_SGN_2));
      return type;
    }
  }
}

}  // namespace dlfeed::formats::hdf5
