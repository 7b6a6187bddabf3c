#include "python/src/callables.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include "core/bytes.h"
#include "core/stopwatch.h"
#include "python/src/gil.h"
#include "python/src/values.h"

namespace dlfeed::python {
namespace {

/// A Python iterable has no random access, but the loader reads only from front to back.
class PythonOrder final : public Order {
 public:
  explicit PythonOrder(Borrowed adapter) : adapter_(std::move(adapter)) {}

  std::uint64_t size() const override {
    const Gil gil;
    return nb::cast<std::uint64_t>(call(adapter_.get().attr("size")));
  }

  std::uint64_t index(std::uint64_t place) const override {
    std::uint64_t index = 0;
    read(place, {&index, 1});
    return index;
  }

  std::size_t read(std::uint64_t place, std::span<std::uint64_t> indices) const override {
    const Gil gil;
    const nb::object taken = call(adapter_.get().attr("read"), {nb::int_(place), nb::int_(indices.size())});
    const std::span<const std::uint64_t> given = view_of(taken).as<std::uint64_t>();
    copy_bytes(std::as_bytes(given), indices.data());
    return given.size();
  }

  std::optional<std::size_t> rows_at(std::uint64_t place) const override {
    const Gil gil;
    return nb::cast<std::optional<std::size_t>>(call(adapter_.get().attr("rows_at"), {nb::int_(place)}));
  }

  std::optional<std::uint64_t> batches() const override {
    const Gil gil;
    return nb::cast<std::optional<std::uint64_t>>(call(adapter_.get().attr("batches")));
  }

 private:
  Borrowed adapter_;
};

class PythonSampler final : public Sampler {
 public:
  explicit PythonSampler(nb::handle adapter) : adapter_(adapter) {}

  std::unique_ptr<Order> order(const OrderContext& /*context*/) const override {
    return std::make_unique<PythonOrder>(adapter_);
  }

  std::optional<std::uint64_t> epoch() const override {
    const Gil gil;
    return nb::cast<std::optional<std::uint64_t>>(call(adapter_.get().attr("epoch")));
  }

  void set_epoch(std::uint64_t epoch) override {
    const Gil gil;
    call(adapter_.get().attr("set_epoch"), {nb::int_(epoch)});
  }

  std::string name() const override {
    const Gil gil;
    return nb::cast<std::string>(call(adapter_.get().attr("name")));
  }

 private:
  Borrowed adapter_;
};

}  // namespace

Step python_step(nb::handle adapter) {
  return [function = Borrowed(adapter)](TransformContext& context) {
    const std::span<Value> values = context.scratch.allocate<Value>(context.fields());
    // This may decode, so it comes before the GIL.
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = context.value(i);
    {
      const detail::Timed waiting(context.stopwatch, detail::Work::kGil);
      const Gil gil;
      const detail::Timed calling(context.stopwatch, detail::Work::kCallables);
      nb::list given;
      for (const Value& value : values) given.append(to_python(value));
      const nb::object results = call(function.get(), {given, nb::int_(context.rng.next())});
      for (std::size_t i = 0; i < values.size(); ++i) values[i] = view_of(results[i]).copy_to(context.scratch);
    }
    for (std::size_t i = 0; i < values.size(); ++i) context.set(values[i], i);
  };
}

Map python_map(nb::handle adapter) {
  return [function = Borrowed(adapter)](MapContext& context) {
    const detail::Timed waiting(context.stopwatch, detail::Work::kGil);
    const Gil gil;
    const detail::Timed calling(context.stopwatch, detail::Work::kCallables);
    const nb::object result = call(function.get(), {to_python(context.sample), nb::int_(context.rng.next())});
    context.sample.clear();
    for (const auto [name, value] : nb::borrow<nb::dict>(result)) {
      context.sample.set(view_of(name).copy_to(context.scratch).as_text(), view_of(value).copy_to(context.scratch));
    }
  };
}

std::shared_ptr<Sampler> python_sampler(nb::handle adapter) { return std::make_shared<PythonSampler>(adapter); }

}  // namespace dlfeed::python
