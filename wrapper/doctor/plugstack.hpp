// Slurm's plugstack.conf, read as Slurm reads it.
#pragma once

#include "common/files.hpp"

namespace hpcrun {

struct PlugstackEntry {
    std::string place;  // FILE:LINE
    std::string mode;   // "optional" or "required", or whatever stands there
    fs::path plugin;
    Strings arguments;
};

// The entries of `file` and of the files that it includes; none if it is missing.
std::vector<PlugstackEntry> read_plugstack(const fs::path& file);

}  // namespace hpcrun
