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

}  // namespace

const Value& TransformContext::value() const { return plan.value(); }

void TransformContext::set(const Value& value) const { plan.set(value); }

Step::Step(std::shared_ptr<const Transform> transform) : transform_(std::move(transform)) {
  if (!transform_) fail<ArgumentError>("A step cannot be null.");
}

std::shared_ptr<const Transform> Step::wrap(std::function<void(TransformContext&)> function) {
  return std::make_shared<const Function>(std::move(function));
}

}  // namespace dlfeed
