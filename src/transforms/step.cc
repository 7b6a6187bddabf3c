#include <algorithm>

#include "core/fail.h"
#include "dlfeed/transform.h"
#include "transforms/plan.h"

namespace dlfeed {
namespace {

class Function final : public Transform {
 public:
  explicit Function(std::function<void(TransformContext&)> function) : function_(std::move(function)) {}
  void apply(TransformContext& context) const override { function_(context); }

 private:
  std::function<void(TransformContext&)> function_;
};

detail::Plan& plan_of(const TransformContext& context, std::size_t field) {
  if (field >= context.fields()) fail<ArgumentError>("A step asks for field {}, but has {}.", field, context.fields());
  return *context.plans[field];
}

}  // namespace

const Value& TransformContext::value(std::size_t field) const { return plan_of(*this, field).value(); }

void TransformContext::set(const Value& value, std::size_t field) const { plan_of(*this, field).set(value); }

Role TransformContext::role(std::size_t field) const { return plan_of(*this, field).role(); }

Steps& Transforms::operator[](const FieldNames& key) {
  const auto found = std::ranges::find(entries_, key, &Entry::key);
  return (found != entries_.end() ? *found : entries_.emplace_back(Entry{key, {}})).steps;
}

Step::Step(std::shared_ptr<const Transform> transform) : transform_(std::move(transform)) {
  if (!transform_) fail<ArgumentError>("A step cannot be null.");
}

std::shared_ptr<const Transform> Step::wrap(std::function<void(TransformContext&)> function) {
  return std::make_shared<const Function>(std::move(function));
}

}  // namespace dlfeed
