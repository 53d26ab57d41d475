#include "plan/pinning_threads.hpp"

#include <algorithm>

namespace hpcrun {
namespace {

// Intel's runtime also takes modifiers there, such as "verbose", that bind nothing.
bool binds_threads_itself(const Environment& environment) {
    const Strings words = split(to_lower(value_of(environment, "KMP_AFFINITY")), ",");
    const auto is_modifier = [](const std::string& word) {
        return word.ends_with("verbose") || word.ends_with("warnings");
    };
    return !std::ranges::all_of(words, is_modifier) || environment.contains("GOMP_CPU_AFFINITY") ||
           to_lower(trim(value_of(environment, "OMP_PROC_BIND"))) == "false";
}

}  // namespace

std::optional<int> threads_asked_for(const Environment& environment) {
    // A list gives the size of each level of nested teams.
    const Strings levels = split(value_of(environment, "OMP_NUM_THREADS"), ",");
    if (levels.empty()) return std::nullopt;
    int threads = 1;
    for (const std::string& level : levels) {
        const int count = parse_number<int>(level).value_or(0);
        if (count < 1) return std::nullopt;
        threads = std::min(threads * std::min(count, cpu_id_limit), cpu_id_limit);
    }
    for (const char* variable : {"MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "BLIS_NUM_THREADS"}) {
        threads = std::max(threads, number_of(environment, variable).value_or(0));
    }
    return threads;
}

Environment openmp_variables(const Mask& mask, bool by_core, const Environment& environment) {
    Strings places;
    for (const Core& core : mask) {
        Strings cpus;
        for (const int cpu : core.cpus) cpus.push_back(std::to_string(cpu));
        for (const std::string& place : by_core ? Strings{join(cpus, ",")} : cpus) places.push_back("{" + place + "}");
    }
    Environment variables{{"OMP_NUM_THREADS", std::to_string(places.size())}};
    if (!binds_threads_itself(environment)) {
        variables["OMP_PLACES"] = join(places, ",");
        // With fewer threads than places, or with nested teams, `close` would crowd them at the start of the mask.
        const bool has_own_count =
            environment.contains("OMP_NUM_THREADS") && number_of(environment, "OMP_NUM_THREADS") != std::ssize(places);
        variables["OMP_PROC_BIND"] = has_own_count ? "spread" : "close";
    }
    std::erase_if(variables, [&](const auto& variable) { return environment.contains(variable.first); });
    return variables;
}

}  // namespace hpcrun
