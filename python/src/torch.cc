// What `dlfeed.torch` adds to a loader. It reaches PyTorch only through the package's adapters, so nothing links it.

#include "python/src/torch.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "core/pages.h"
#include "core/stopwatch.h"
#include "dlfeed/loader.h"
#include "python/src/bindings.h"
#include "python/src/gil.h"
#include "python/src/values.h"
#include "transforms/plan.h"
#include "transforms/type_checker.h"

namespace dlfeed::python {
namespace {

using namespace nb::literals;

/// Each piece is a tensor, which is kept for as long as the loader can write to it.
class TensorAllocator final : public Allocator {
 public:
  explicit TensorAllocator(nb::handle memory) : memory_(memory) {}

  std::shared_ptr<std::byte> allocate(const AllocationContext& context) override {
    const Gil gil;
    const nb::object tensor = call(memory_.get().attr("take"), {nb::int_(context.bytes)});
    // NOLINTNEXTLINE(performance-no-int-to-ptr): that is how PyTorch gives an address.
    return {share(tensor), reinterpret_cast<std::byte*>(nb::cast<std::uintptr_t>(call(tensor.attr("data_ptr"))))};
  }

  bool pools() const override { return true; }

 private:
  Borrowed memory_;
};

nb::tuple tuple_of(const Shape& shape) {
  nb::list lengths;
  for (const std::int64_t length : shape) lengths.append(length);
  return nb::tuple(lengths);
}

/// NumPy has no bfloat16, so that goes as its bits.
nb::tuple tagged(const Value& value) {
  const bool is_bfloat16 = value.kind() == Kind::kArray && value.dtype() == DType::kBFloat16;
  return nb::make_tuple(to_python(is_bfloat16 ? Value::array(DType::kInt16, value.shape(), value.data()) : value),
                        is_bfloat16);
}

void collate_in_python(LoaderOptions& options, nb::handle adapter) {
  const Borrowed collator(adapter);
  options.map = [collator, users_map = options.map](MapContext& context) {
    if (users_map) users_map(context);
    const detail::Timed waiting(context.stopwatch, detail::Work::kGil);
    const Gil gil;
    const detail::Timed calling(context.stopwatch, detail::Work::kCallables);
    nb::dict fields;
    for (const auto& [name, value] : context.sample) fields[name_to_python(name)] = tagged(value);
    context.object =
        share(call(collator.get().attr("make_sample"),
                   {fields, nb::int_(context.index), nb::bool_(context.is_valid), nb::int_(context.rng.next())}));
    context.sample.clear();
  };
  options.collate = [collator](CollateContext& context) {
    const Gil gil;
    nb::list samples;
    for (std::any& object : context.objects)
      samples.append(nb::handle(std::any_cast<SharedObject>(std::exchange(object, {})).get()));
    return share(call(collator.get().attr("make_batch"), {samples, nb::int_(context.rng.next())}));
  };
}

Step steps_by_part(const nb::ndarray<const std::uint32_t, nb::ndim<1>, nb::c_contig>& parts, std::vector<Steps> steps) {
  return [part_of = std::vector(parts.data(), parts.data() + parts.size()),
          steps = std::move(steps)](TransformContext& context) {
    for (const Step& step : steps.at(part_of.at(context.index))) detail::apply_step(step, context);
  };
}

/// Replaces the field with what `adapter(index, seed)` gives, and so never decodes it. Text says why the sample is bad.
Step replacing_step(nb::handle adapter) {
  return [function = Borrowed(adapter)](TransformContext& context) {
    Value value;
    {
      const detail::Timed waiting(context.stopwatch, detail::Work::kGil);
      const Gil gil;
      const detail::Timed calling(context.stopwatch, detail::Work::kCallables);
      const nb::object result = call(function.get(), {nb::int_(context.index), nb::int_(context.rng.next())});
      const Value view = view_of(result);
      value = without_gil([&] { return view.copy_to(context.scratch); });
    }
    if (value.kind() == Kind::kText) throw SampleError(std::string(value.as_text()));
    context.set(value);
  };
}

}  // namespace

nb::object to_torch(const Batch& batch, nb::handle memory) {
  if (batch.collated().has_value())
    return nb::make_tuple(nb::handle(std::any_cast<const SharedObject&>(batch.collated()).get()));
  return nb::make_tuple(to_python(batch, [&](const Tensor& tensor) {
    return call(memory.attr("view"),
                {nb::int_(reinterpret_cast<std::uintptr_t>(tensor.data().data())), nb::cast(name_of(tensor.dtype())),
                 tuple_of(tensor.shape()), tuple_of(tensor.strides())});
  }));
}

void bind_torch(nb::module_& module) {
  module.def(
      "fill_tensors",
      [](LoaderOptions& options, nb::handle memory) { options.allocator = std::make_shared<TensorAllocator>(memory); },
      "options"_a, "memory"_a);
  module.def(
      "looks_channels_first",
      [](const std::vector<std::int64_t>& lengths) {
        Shape shape;
        for (const std::int64_t length : lengths) shape.push_back(length);
        return detail::looks_channels_first(shape);
      },
      "shape"_a);
  module.def("advise_huge_pages", advise_huge_pages, "address"_a, "size"_a);
  module.def("collate_in_python", collate_in_python, "options"_a, "adapter"_a);
  module.def("replacing_step", replacing_step, "adapter"_a);
  module.def("steps_by_part", steps_by_part, "parts"_a, "steps"_a);
}

}  // namespace dlfeed::python
