#include "launch/slurm.hpp"

#include <algorithm>

#include "common/host_list.hpp"
#include "launch/names.hpp"
#include "launch/own_variables.hpp"

namespace hpcrun {
namespace {

// The last value of `key` in slurm.conf's syntax, which `scontrol show config` also prints.
void find_value(std::string_view text, std::string_view key, const fs::path& folder, int depth, std::string& value) {
    for (const std::string& line : split(text, "\n")) {
        const Strings words = split(line.substr(0, line.find('#')), " \t=\"");
        if (words.size() < 2) continue;
        if (to_lower(words[0]) == to_lower(key)) value = words[1];
        if (to_lower(words[0]) == "include" && depth < 4) {
            find_value(try_read_file(folder / words[1], 16 << 20).value_or(""), key, folder, depth + 1, value);
        }
    }
}

}  // namespace

std::string path_with_slurm(const Environment& environment) {
    return join(split(value_of(environment, "PATH") + ":" + value_of(environment, slurm_bin_variable) +
                          ":/usr/bin:/usr/local/bin",
                      ":"),
                ":");
}

Outcome run_slurm(Strings command, Environment environment) {
    environment["PATH"] = path_with_slurm(environment);
    leave_job(environment);
    environment[hands_off_variable] = "1";

    return run_program(
        {.arguments = std::move(command), .environment = std::move(environment), .time_limit = Seconds(5)});
}

std::optional<std::string> slurm_job_field(const std::string& job, const char* field, const Environment& environment) {
    Environment plain = environment;
    std::erase_if(plain, [](const auto& entry) { return entry.first.starts_with("SQUEUE_"); });
    plain["SLURM_TIME_FORMAT"] = "%s";
    const Outcome outcome =
        run_slurm({"squeue", "--noheader", "--jobs", job, "--format", std::string("%A ") + field}, plain);
    // The id of an array or a heterogeneous job also lists its other members.
    for (const std::string& line : split(outcome.output, "\n")) {
        if (line == job || line.starts_with(job + " ")) return std::string(trim(line.substr(job.size())));
    }
    return std::nullopt;
}

std::string slurm_setting(std::string_view key, const Environment& environment) {
    const fs::path file =
        environment.contains("SLURM_CONF") ? value_of(environment, "SLURM_CONF") : "/etc/slurm/slurm.conf";
    // The file spares the controller a request for every step. Configless login nodes have none.
    std::optional<std::string> text = try_read_file(file, 16 << 20);
    if (!text) text = run_slurm({"scontrol", "show", "config"}, environment).output;
    std::string value;
    find_value(*text, key, file.parent_path(), 0, value);
    return to_lower(value) == "none" || value == "(null)" ? "" : value;
}

std::string chosen_mpi_type(const Environment& environment) {
    const std::string type = value_of(environment, "SLURM_MPI_TYPE");
    // Inside a step, such as salloc's shell, "none" is only Slurm's note of how that step was started.
    const bool is_note = type == "none" && environment.contains("SLURM_STEP_ID");
    return type.empty() || is_note ? slurm_setting("MpiDefault", environment) : type;
}

bool srun_offers(const std::string& mpi_type, const Environment& environment) {
    const Outcome outcome = run_slurm({"srun", "--mpi=list"}, environment);
    const Strings words = split(outcome.output + outcome.errors, " \t\n");
    return std::find(words.begin(), words.end(), mpi_type) != words.end();
}

std::vector<int> expand_task_counts(std::string_view text) {
    std::vector<int> counts;
    for (const std::string& part : split(text, ",")) {
        const Strings numbers = split(part, "(x)");
        const auto count = numbers.empty() ? std::nullopt : parse_number<int>(numbers[0]);
        const auto repeats = numbers.size() == 2 ? parse_number<std::size_t>(numbers[1]) : 1;
        if (!count || *count < 0 || !repeats || *repeats > host_count_limit - counts.size()) return {};
        counts.insert(counts.end(), *repeats, *count);
    }
    return counts;
}

}  // namespace hpcrun
