#pragma once

// The library's own types that the public headers only point to. Every other public header declares with default
// visibility, which is what a shared library exports.

namespace dlfeed::detail {
class Annotations;
class Lease;
class LoaderImpl;
class Plan;
class PlannedReads;
class Stopwatch;
class TypeChecker;
class UncheckedFiles;
struct Mixture;
struct SeekAids;
}  // namespace dlfeed::detail

namespace dlfeed::samplers {
class ShardedSampler;
}
