// Where records are kept: writing a node's, and finding and merging a job's.
#pragma once

#include "common/files.hpp"
#include "record/model.hpp"

namespace hpcrun {

// The folder for one run of a job under `records`. Files that other code keeps there start with an underscore.
fs::path job_directory(const fs::path& records, const JobIdentity& job);
// The same, created and private to its owner. Throws Error.
fs::path make_job_directory(const fs::path& records, const JobIdentity& job);

// Replaces this node's file for the step, atomically. Throws Error.
void write_node_record(const fs::path& records, const NodeRecord& record);

// The folder of a job's newest run; of the newest job if `job` is empty. Throws UsageError if there is none.
fs::path find_job(const fs::path& records, const std::string& job);
std::vector<fs::path> list_jobs(const fs::path& records);

// Merges the job's files; only those of `step`, if that is given.
JobRecord read_job(const fs::path& folder, const std::string& step = "");

// Deletes the jobs that were last written more than `days` ago.
void prune_records(const fs::path& records, int days);

}  // namespace hpcrun
