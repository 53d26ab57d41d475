// Summing timelines whose slices differ in length and start.
#pragma once

#include "record/model.hpp"

namespace hpcrun {

constexpr std::size_t timeline_slice_limit = 128;

// Adds `part`, which begins `offset` seconds after `sum` does. The slices of `sum` double until everything fits.
void add_timeline(Timeline& sum, const Timeline& part, double offset);

}  // namespace hpcrun
