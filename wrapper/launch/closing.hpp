// What happens when a job or a launch has ended: the closing lines, the job's comment, and old records.
#pragma once

#include "launch/launch.hpp"

namespace hpcrun {

// Both return the lines to say, and never throw.
std::string close_launch(const Launch& launch, const Settings& settings, const Environment& environment);
std::string close_job(const Settings& settings, const Environment& environment);

}  // namespace hpcrun
