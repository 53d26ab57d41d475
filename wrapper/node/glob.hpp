// The shell's file name patterns, braces included.
#pragma once

#include <glob.h>

#include "common/files.hpp"

namespace hpcrun {

inline std::vector<fs::path> files_matching(const std::string& pattern) {
    glob_t found{};
    std::vector<fs::path> files;
    if (glob(pattern.c_str(), GLOB_BRACE, nullptr, &found) == 0) {
        files.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
    }
    globfree(&found);
    return files;
}

}  // namespace hpcrun
