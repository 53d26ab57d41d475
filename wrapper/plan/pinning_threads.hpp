// What the threading libraries' variables ask for, and what --pin=threads tells them.
#pragma once

#include "common/environment.hpp"
#include "plan/pinning_masks.hpp"

namespace hpcrun {

// The threads of one rank by OMP_NUM_THREADS, or by a BLAS's own variable beside it if that is more.
// Nothing when OMP_NUM_THREADS is unset or is no list of counts.
std::optional<int> threads_asked_for(const Environment& environment);

// The OMP_* variables that put a rank's threads on its mask, less those that would fight the user's own.
// A place is one CPU, or with `by_core` all of the mask's CPUs on one core.
Environment openmp_variables(const Mask& mask, bool by_core, const Environment& environment);

}  // namespace hpcrun
