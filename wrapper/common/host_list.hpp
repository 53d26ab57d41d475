// Slurm's "n[01-03,07],login" notation for lists of hosts.
#pragma once

#include <string>
#include <string_view>

#include "common/text.hpp"

namespace hpcrun {

constexpr std::size_t host_count_limit = 1'000'000;

// The names in order. Throws UsageError on a malformed list, or one longer than host_count_limit.
Strings expand_host_list(std::string_view text);

// A short list that expands to `hosts`, in the same order.
std::string compress_host_list(const Strings& hosts);

// This machine's name up to the first dot.
std::string short_host_name();

}  // namespace hpcrun
