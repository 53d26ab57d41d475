// The collector's side of the counters that the profiler keeps in a file for each rank.
#pragma once

#include "common/files.hpp"
#include "record/model.hpp"

namespace hpcrun {

// Notes that a rank's process was seen to end at `when` (seconds since 1970), which stops its clocks.
void mark_rank_ended(const fs::path& counters, double when);

// Fills in what `counters` holds of `rank`, and adds its calls and timeline to `node`. Safe while the rank runs.
// Leaves both alone and returns false if the rank never called MPI_Init.
bool add_rank_counters(const fs::path& counters, RankRecord& rank, NodeRecord& node);

}  // namespace hpcrun
