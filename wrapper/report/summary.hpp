// The few words about a job that reach its output and its accounting record.
#pragma once

#include "record/model.hpp"

namespace hpcrun {

// At most six lines, without the "hpcrun: " prefix: fabric, pinning, communication share, any alarm (traffic that
// missed the fabric, ranks that each ran alone), and where the record is.
std::string closing_lines(const JobRecord& job);

// One short line for the job's comment in Slurm.
std::string accounting_line(const JobRecord& job);

}  // namespace hpcrun
