#pragma once

#include "formats/format.h"

/// Images with objects. For COCO, `parse_coco` streams the JSON into `CocoContents`, and the reader makes a sample's
/// arrays of those. For YOLO, a sample's text file is parsed when it is read. Both draw masks with `masks.h`.
namespace dlfeed::formats::detection {

extern const Format kCocoFormat;
extern const Format kYoloFormat;

StoredPtr open_coco(const Source& source);
/// COCO's JSON from memory, with its images in `source.manifest.root`.
StoredPtr open_coco_text(const Source& source, std::string_view json);

}  // namespace dlfeed::formats::detection
