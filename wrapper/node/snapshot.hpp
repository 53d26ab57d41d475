// A snapshot is a folder that stands for "/", holding only the fields that hpcrun reads.
#pragma once

#include "common/cpu_list.hpp"
#include "common/files.hpp"
#include "config/settings.hpp"

namespace hpcrun {

// Saves this node into `folder`, which must be new or empty. Throws UsageError if it is not, or cannot be written.
void save_snapshot(const fs::path& folder, const Settings& settings);

// The CPUs that the process which took the snapshot could use, if the snapshot says.
std::optional<CpuSet> allowed_cpus_in_snapshot(const fs::path& folder);

}  // namespace hpcrun
