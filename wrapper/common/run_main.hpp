// The body of each of our programs' main().
#pragma once

#include "common/environment.hpp"
#include "common/error.hpp"

namespace hpcrun {

// Calls `run` with the arguments. An exception's text is said, and becomes our own failure's status.
template <typename Run>
int run_main(char** argv, Run run) {
    try {
        return run(to_strings(argv + 1));
    } catch (const std::exception& error) {
        say(error.what());
        return exit_own_failure;
    }
}

}  // namespace hpcrun
