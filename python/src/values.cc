#include "python/src/values.h"

#include <dlpack/dlpack.h>
#include <nanobind/ndarray.h>

#include <array>

#include "core/bytes.h"
#include "core/fail.h"
#include "core/handle.h"
#include "dlfeed/text_list.h"

namespace dlfeed::python {
namespace {

void delete_export(DLManagedTensor* managed) { managed->deleter(managed); }

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object string_to_python(Kind kind, std::string_view string) {
  if (kind == Kind::kTextList) {
    nb::list items;
    for (const std::string& item : items_of_text_list(string)) items.append(string_to_python(Kind::kText, item));
    return items;
  }
  const auto size = static_cast<Py_ssize_t>(string.size());
  return checked(kind == Kind::kText ? PyUnicode_DecodeUTF8(string.data(), size, "surrogateescape")
                                     : PyBytes_FromStringAndSize(string.data(), size));
}

DType dtype_of(const nb::dlpack::dtype& dtype) {
  using Code = nb::dlpack::dtype_code;
  const auto code = static_cast<Code>(dtype.code);
  if (code == Code::Bool) return DType::kBool;
  const char* const family = code == Code::UInt    ? "uint"
                             : code == Code::Int   ? "int"
                             : code == Code::Float ? "float"
                                                   : "complex";
  return dtype_named(fmt::format("{}{}", family, dtype.bits));
}

}  // namespace

nb::object to_python(const Tensor& tensor) {
  if (tensor.dtype() == DType::kBFloat16) fail<ArgumentError>("NumPy has no bfloat16. Use float16 or float32.");
  Handle<DLManagedTensor, delete_export> exported(tensor.to_dlpack());
  const DLTensor& view = exported->dl_tensor;
  const nb::capsule owner(exported.get(),
                          [](void* managed) noexcept { delete_export(static_cast<DLManagedTensor*>(managed)); });
  static_cast<void>(exported.release());
  std::array<std::size_t, Shape::kMaxRank> shape{};
  std::ranges::copy(tensor.shape(), shape.begin());
  return nb::ndarray<nb::numpy>(view.data, tensor.shape().size(), shape.data(), owner, view.strides,
                                {view.dtype.code, view.dtype.bits, 1})
      .cast(nb::rv_policy::reference);
}

nb::object to_python(const Value& value) {
  if (value.kind() != Kind::kArray) return string_to_python(value.kind(), value.as_text());
  const std::shared_ptr<std::byte> copy(static_cast<std::byte*>(operator new(value.data().size())),
                                        [](std::byte* bytes) { operator delete(bytes); });
  copy_bytes(value.data(), copy.get());
  const nb::object array = to_python(Tensor(copy, value.dtype(), value.shape()));
  return value.shape().empty() ? nb::object(array[nb::tuple()]) : array;
}

nb::dict to_python(const Sample& sample) {
  nb::dict fields;
  for (const auto& [name, value] : sample) fields[name_to_python(name)] = to_python(value);
  return fields;
}

nb::dict to_python(const Batch& batch) {
  return to_python(batch, [](const Tensor& tensor) { return to_python(tensor); });
}

nb::dict to_python(const Batch& batch, const std::function<nb::object(const Tensor&)>& convert) {
  nb::dict fields;
  for (const Batch::Entry& entry : batch) {
    if (entry.tensor) {
      fields[name_to_python(entry.name)] = convert(*entry.tensor);
      continue;
    }
    nb::list items;
    for (const Tensor& view : entry.views) items.append(convert(view));
    for (const std::string& string : entry.strings) items.append(string_to_python(entry.kind, string));
    fields[name_to_python(entry.name)] = items;
  }
  return fields;
}

nb::str name_to_python(std::string_view name) {
  return nb::steal<nb::str>(string_to_python(Kind::kText, name).release());
}

Value view_of(nb::handle plain) {
  if (nb::isinstance<nb::tuple>(plain)) return Value::text_list(view_of(plain[0]).as_text());
  if (nb::isinstance<nb::bytes>(plain)) {
    const auto bytes = nb::borrow<nb::bytes>(plain);
    return Value::bytes(bytes_of({bytes.c_str(), bytes.size()}));
  }
  if (nb::isinstance<nb::str>(plain)) {
    Py_ssize_t size = 0;
    const char* const text = PyUnicode_AsUTF8AndSize(plain.ptr(), &size);
    if (text == nullptr) {
      PyErr_Clear();
      fail<ArgumentError>("Text must be valid Unicode, and this holds a lone surrogate. Use bytes for it.");
    }
    return Value::text({text, static_cast<std::size_t>(size)});
  }
  const auto array = nb::cast<nb::ndarray<nb::ro, nb::c_contig>>(plain, false);
  Shape shape;
  for (std::size_t axis = 0; axis < array.ndim(); ++axis) shape.push_back(static_cast<std::int64_t>(array.shape(axis)));
  return Value::array(dtype_of(array.dtype()), shape, {static_cast<const std::byte*>(array.data()), array.nbytes()});
}

}  // namespace dlfeed::python
