// A placement in words.
#pragma once

#include "placement/verdict.hpp"

namespace hpcrun {

// Everything that was found, for `hpcrun check`.
std::string explain_in_full(const Placement& placement);

// One line for the job's record.
std::string explain_in_brief(const Placement& placement);

// What a job should hear before its ranks start: the odd nodes, why, and what to change. Empty when all is well.
// An unknown placement is normal on many clusters, and is told only if evidence was lost or `even_if_unknown`.
std::string explain_to_job(const Placement& placement, bool even_if_unknown);

}  // namespace hpcrun
