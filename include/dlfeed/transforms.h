#pragma once

// The built-in transforms. Those that torchvision has too take its arguments, draw from its distributions, and give its
// results on Pillow images. Constructors throw ArgumentError for arguments that cannot work.

#include "dlfeed/transforms/arrays.h"
#include "dlfeed/transforms/color.h"
#include "dlfeed/transforms/containers.h"
#include "dlfeed/transforms/detection.h"
#include "dlfeed/transforms/geometry.h"
#include "dlfeed/transforms/policies.h"
#include "dlfeed/transforms/regularizers.h"
#include "dlfeed/transforms/values.h"
