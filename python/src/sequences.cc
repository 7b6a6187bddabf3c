#include "dlfeed/sequences.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

nb::object lengths_of(const DatasetHandle& handle, const std::string& name) {
  const auto lengths = std::make_shared<std::vector<std::uint64_t>>(
      without_gil([&] { return handle.dataset->lengths(name, check_signals); }));
  const Shape shape = {std::ssize(*lengths)};
  // A tensor with no elements needs an address too.
  lengths->reserve(1);
  return to_python(Tensor({lengths, reinterpret_cast<std::byte*>(lengths->data())}, DType::kInt64, shape));
}

DatasetHandle windows_of(const DatasetHandle& handle, std::uint64_t length, std::uint64_t stride, std::string within,
                         decltype(WindowOptions::offsets) offsets, bool repeats_edge) {
  return {windows(
      handle.dataset, length,
      {stride, std::move(within), std::move(offsets), repeats_edge ? Edge::kRepeat : Edge::kDrop, check_signals})};
}

DatasetHandle packed(const DatasetHandle& handle, const std::string& field, std::uint64_t length,
                     std::optional<std::int64_t> separator, bool split, std::optional<std::uint64_t> seed,
                     std::int64_t pad_value) {
  return {pack(handle.dataset, field, length, {separator, split, seed, pad_value, check_signals})};
}

}  // namespace

void bind_sequences(nb::module_& module) {
  module.def("lengths", lengths_of, "dataset"_a, "name"_a,
             nb::sig("def lengths(dataset: Dataset, name: str) -> typing.Any"));
  module.def("windows", windows_of, "dataset"_a, "length"_a, "stride"_a, "within"_a, "offsets"_a, "repeats_edge"_a,
             nb::call_guard<NoGil>());
  module.def("pack", packed, "dataset"_a, "field"_a, "length"_a, "separator"_a.none(), "split"_a, "seed"_a.none(),
             "pad_value"_a, nb::call_guard<NoGil>());
}

}  // namespace dlfeed::python
