// The checks of `hpcrun doctor`. Each looks at this machine as the calling user, and changes nothing.
#pragma once

#include "common/files.hpp"
#include "common/paths.hpp"
#include "config/settings.hpp"

namespace hpcrun {

enum class Health { ok, skipped, warning, failed };

struct Diagnosis {
    std::string check;
    Health health = Health::ok;
    std::string finding;
    std::string fix;  // for a warning or a failure
};
using Diagnoses = std::vector<Diagnosis>;

inline fs::path site_settings_file() {
    return fs::path(site_directory) / "hpcrun.toml";
}

inline bool same_file(const fs::path& one, const fs::path& other) {
    std::error_code missing;
    return fs::equivalent(one, other, missing);
}

// For files that every user's jobs read: a failure if the caller cannot, and a warning if others cannot, which root
// would not otherwise notice. Missing files are no fault.
std::optional<Diagnosis> fault_of_access(const std::string& check, const std::vector<fs::path>& files);

// Our own files, and the libraries that they need.
Diagnosis check_installation(const Environment& environment);
// Whether another program named hpcrun hides this one, or is hidden by it.
Diagnosis check_path(const Environment& environment);
// Leaves the defaults in `settings` if the files cannot be used.
Diagnosis check_configuration(const Environment& environment, const Assignments& options, Settings& settings);
Diagnosis check_recipes();
Diagnosis check_records(const Settings& settings, const Environment& environment);

// The fabric, the libraries that drive it, and the limit on locked memory.
Diagnoses check_fabric(const Settings& settings, const Environment& environment);

// The plugstack entry, and the plugin against this Slurm.
Diagnoses check_slurm(const Environment& environment);

std::string diagnoses_as_text(const Diagnoses& diagnoses);
std::string diagnoses_as_json(const Diagnoses& diagnoses);
bool is_sound(const Diagnoses& diagnoses);

}  // namespace hpcrun
