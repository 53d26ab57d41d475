// A plan in each of the forms that `hpcrun plan` prints.
#pragma once

#include "plan/plan.hpp"

namespace hpcrun {

std::string plan_as_text(const Plan& plan, const Request& request, const Topology& topology, int columns);
std::string plan_as_json(const Plan& plan, const Request& request);

// One `export` a line, safe to eval.
std::string plan_as_shell(const Plan& plan);

// What stands between the MPI's own launcher and the program: the layout, the variables and the pinning.
// Throws UsageError if the MPI is not known.
std::string plan_as_mpirun(const Plan& plan, const Request& request, const Topology& topology);

}  // namespace hpcrun
