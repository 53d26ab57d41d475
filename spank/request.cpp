// SPDX-License-Identifier: Apache-2.0 OR GPL-2.0-or-later
// Whether a job or step asked for us, and with which settings.
#include <algorithm>

#include "common/error.hpp"
#include "config/load.hpp"
#include "launch/names.hpp"
#include "launch/own_variables.hpp"
#include "plugin.hpp"

namespace hpcrun::spank {
namespace {

// Under `sbatch --export=NONE`, Slurm before 23.11 skips the option's callback, but still sets this.
constexpr const char* forwarded_option = "SLURM_SPANK__SLURM_SPANK_OPTION_fabric_auto_fabric_auto";

std::string without_placeholders(std::string_view argument) {
    return argument == "(null)" || to_lower(argument) == "on" ? "" : std::string(argument);
}

bool is_on_by_default(const Environment& environment) {
    const Strings& partitions = state().default_partitions;
    return std::any_of(partitions.begin(), partitions.end(), [&](const std::string& partition) {
        return partition == "all" || partition == value_of(environment, "SLURM_JOB_PARTITION");
    });
}

}  // namespace

PluginState& state() {
    // Never destroyed: srun calls the exit hook from atexit, after our static objects would have gone.
    static auto* const only = new PluginState;
    return *only;
}

void take_option(const char* argument) {
    state().option = without_placeholders(argument != nullptr ? argument : "");
}

std::optional<std::string> requested_settings(const Environment& environment) {
    std::optional<std::string> option = state().option;
    if (!option && environment.contains(forwarded_option))
        option = without_placeholders(value_of(environment, forwarded_option));
    if (option && to_lower(*option) == "off") return std::nullopt;
    if (!option && !environment.contains(plugin_options_variable) && !is_on_by_default(environment))
        return std::nullopt;
    // A step's own settings go over its job's.
    std::string settings = value_of(environment, plugin_options_variable);
    if (option && !settings.ends_with(*option)) settings += (settings.empty() ? "" : ",") + *option;
    try {
        parse_assignments(settings);
    } catch (const UsageError& error) {
        throw UsageError(std::string("--fabric-auto: ") + error.what());
    }
    assignments_from(environment);
    return settings;
}

void begin_job(Environment& environment, const std::string& settings, const char* owner) {
    add_preload(environment, gate_library);
    environment[plugin_options_variable] = settings;
    environment[run_variable] = std::to_string(state().loaded);
    environment[owner_variable] = owner;
    if (!state().timeout.empty()) environment[timeout_variable] = state().timeout;
}

}  // namespace hpcrun::spank
