// Where our own files are. All are found relative to the running code, so a build tree, a copy or any prefix works.
#pragma once

#include "common/files.hpp"

namespace hpcrun {

// The folder that holds bin/, lib/, libexec/ and share/.
const fs::path& install_prefix();

inline fs::path hpcrun_program() {
    return install_prefix() / "bin/hpcrun";
}
inline fs::path own_library(const char* name) {
    return install_prefix() / "lib/hpcrun" / name;
}
inline fs::path own_helper(const char* name) {
    return install_prefix() / "libexec/hpcrun" / name;
}
inline fs::path own_data(const char* name) {
    return install_prefix() / "share/hpcrun" / name;
}

inline constexpr const char* site_directory = "/etc/hpcrun";

// Where this user keeps small answers about this node, such as the cloud's. Created on demand. Throws Error.
fs::path node_cache_directory();

}  // namespace hpcrun
