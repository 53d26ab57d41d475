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

// The folder of a job's newest run. `job` is an id, "812_3" for an array's task, "812+1" for a part of a heterogeneous
// job, or a job's folder; the newest job if it is empty. Throws UsageError if there is none.
fs::path find_job(const fs::path& records, const std::string& job);
// The jobs that we may read, oldest first: those in `records`, and those in its folders, as a site has one a user.
std::vector<fs::path> list_jobs(const fs::path& records);

// Merges the job's files; only those of `step`, if that is given. Never throws for what the folder holds:
// whatever cannot be read is listed as damaged. Another user's job bears its owner's name, whatever its files claim.
JobRecord read_job(const fs::path& folder, const std::string& step = "");

// Deletes the jobs that were last written more than `days` ago.
void prune_records(const fs::path& records, int days);

}  // namespace hpcrun
