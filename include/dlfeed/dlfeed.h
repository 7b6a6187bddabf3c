#pragma once

// The whole public API.

#include "dlfeed/allocator.h"
#include "dlfeed/batch.h"
#include "dlfeed/convert.h"
#include "dlfeed/dataset.h"
#include "dlfeed/error.h"
#include "dlfeed/file_system.h"
#include "dlfeed/from_table.h"
#include "dlfeed/loader.h"
#include "dlfeed/open.h"
#include "dlfeed/remote.h"
#include "dlfeed/roles.h"
#include "dlfeed/samplers.h"
#include "dlfeed/sequences.h"
#include "dlfeed/text_list.h"
#include "dlfeed/transforms.h"
#include "dlfeed/tune.h"
#include "dlfeed/verify.h"
#include "dlfeed/version.h"
#include "dlfeed/writer.h"
