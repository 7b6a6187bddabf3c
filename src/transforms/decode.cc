#include "dlfeed/transforms.h"
#include "transforms/plan.h"

namespace dlfeed::transforms {

void Decode::apply(TransformContext& context) const { context.plan.decode(options_); }

}  // namespace dlfeed::transforms
