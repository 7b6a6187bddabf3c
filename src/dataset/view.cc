#include "dataset/view.h"

#include "formats/format.h"

namespace dlfeed {

bool is_native(const Dataset& dataset) {
  if (const auto* view = dynamic_cast<const View*>(&dataset)) return view->is_native();
  return dynamic_cast<const formats::StoredDataset*>(&dataset) != nullptr;
}

}  // namespace dlfeed
