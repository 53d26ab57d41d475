// The exit statuses that are hpcrun's own.
#pragma once

namespace hpcrun {

constexpr int exit_refused = 75;
constexpr int exit_own_failure = 125;
constexpr int exit_cannot_run = 126;
constexpr int exit_not_found = 127;

}  // namespace hpcrun
