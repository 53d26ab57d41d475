// How failures travel: as exceptions whose text names the cause and the cure. Whoever catches one prints it.
#pragma once

#include <cerrno>
#include <stdexcept>
#include <string>
#include <system_error>

#include "common/exit_status.hpp"

namespace hpcrun {

// A fault of ours or of the machine. A job that meets one runs untouched.
struct Error : std::runtime_error {
    using std::runtime_error::runtime_error;
};

// The user asked for something that cannot be done. This fails the job.
struct UsageError : Error {
    using Error::Error;
};

inline Error system_failure(const std::string& action, int code = errno) {
    return Error(action + ": " + std::generic_category().message(code));
}

}  // namespace hpcrun
