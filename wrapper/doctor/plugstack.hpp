// Slurm's plugstack.conf, read as Slurm reads it, and the check of our line in it.
#pragma once

#include "doctor/diagnosis.hpp"

namespace hpcrun {

inline constexpr const char* plugin_name = "spank_fabric_auto.so";
inline constexpr const char* how_to_get_plugin =
    "install hpcrun-slurm, or run `make install` with Slurm's headers present";

struct PlugstackLine {
    std::string place;  // FILE:LINE
    std::string mode;   // "optional", "required" or "include", or whatever stands there
    fs::path path;
    Strings arguments;
    bool found_files = false;  // of an include

    bool names_our_plugin() const { return mode != "include" && trim(path.filename().native()) == plugin_name; }
};

struct Plugstack {
    fs::path top;
    std::vector<fs::path> files;  // those that exist, of the top one and those that it includes
    std::vector<PlugstackLine> lines;

    std::vector<PlugstackLine> our_lines() const;
};

Plugstack read_plugstack(const fs::path& file);

// `partitions` are the cluster's; none if they are not known.
Diagnosis check_plugstack(const Plugstack& plugstack, const Strings& partitions);

}  // namespace hpcrun
