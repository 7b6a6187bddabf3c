#include "dlfeed/transforms.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {

void Cast::apply(TransformContext& context) const { context.plan.cast(dtype_); }

}  // namespace dlfeed::transforms
