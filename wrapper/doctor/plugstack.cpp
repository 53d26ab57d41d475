#include "doctor/plugstack.hpp"

#include <unistd.h>

#include <algorithm>
#include <sstream>

#include "common/paths.hpp"
#include "node/glob.hpp"

namespace hpcrun {
namespace {

// Not `split`, which would drop the carriage return that Slurm takes as part of a word.
Strings words_of(const std::string& line) {
    Strings words;
    for (std::size_t start = 0; (start = line.find_first_not_of(" \t", start)) < line.find('#');) {
        const std::size_t end = line.find_first_of(" \t#", start);
        words.push_back(line.substr(start, end - start));
        start = end;
    }
    return words;
}

void add_file(const fs::path& file, Plugstack& plugstack) {
    std::error_code missing;
    const fs::path real = fs::canonical(file, missing);
    if (missing || std::ranges::count(plugstack.files, real) > 0) return;
    plugstack.files.push_back(real);
    std::istringstream text(try_read_file(file).value_or(""));
    int number = 0;
    for (std::string line; std::getline(text, line);) {
        ++number;
        Strings words = words_of(line);
        if (words.empty()) continue;
        if (words.size() == 1) words.emplace_back();
        const bool includes = words[0] == "include" && !words[1].empty();
        const auto included = includes ? files_matching(file.parent_path() / words[1]) : std::vector<fs::path>();
        plugstack.lines.push_back({file.native() + ":" + std::to_string(number),
                                   words[0],
                                   words[1],
                                   {words.begin() + 2, words.end()},
                                   !included.empty()});
        for (const fs::path& other : included) add_file(other, plugstack);
    }
}

Diagnosis diagnosis(Health health, const std::string& finding, const std::string& fix = "") {
    return {"plugstack", health, finding, fix};
}

std::string text_of(const PlugstackLine& line) {
    return line.mode + " " + line.path.native() + " " + join(line.arguments, " ");
}

// The line that switches this installation on. An include is the better one: it does no harm once we are removed.
std::string right_line() {
    const fs::path packaged = fs::path(site_directory) / "plugstack.conf";
    const std::vector<PlugstackLine> lines = read_plugstack(packaged).our_lines();
    const bool is_ours = lines.size() == 1 && same_file(lines[0].path, own_library(plugin_name));
    return is_ours ? "`include " + packaged.native() + "`" : "`optional " + own_library(plugin_name).native() + "`";
}

std::optional<Diagnosis> fault_of_encoding(const PlugstackLine& line) {
    if (without_byte_order_mark(line.mode) != line.mode) {
        return diagnosis(Health::failed, line.place + " starts with a byte order mark, so Slurm ignores it",
                         "save the file without one");
    }
    if (text_of(line).find('\r') == std::string::npos) return std::nullopt;
    return diagnosis(Health::failed,
                     line.place + " ends in a carriage return, which Slurm takes as part of the last word",
                     "save the file with Unix line ends");
}

bool is_failed_attempt(const PlugstackLine& line) {
    const std::string text = to_lower(text_of(line));
    const bool is_about_us = text.find("hpcrun") != std::string::npos || text.find("spank_fabric") != std::string::npos;
    return is_about_us && (!line.found_files || line.path.extension() == ".so");
}

Diagnosis explain_absence(const Plugstack& plugstack) {
    const std::string first =
        access(own_library(plugin_name).c_str(), F_OK) == 0 ? "" : std::string(how_to_get_plugin) + "; then ";
    const auto attempt = std::ranges::find_if(plugstack.lines, is_failed_attempt);
    if (attempt == plugstack.lines.end()) {
        return diagnosis(Health::warning,
                         plugstack.top.native() + " does not load the plugin, so there is no --fabric-auto",
                         first + "add the line " + right_line() + " to it on every node");
    }
    if (auto fault = fault_of_encoding(*attempt)) return *std::move(fault);
    const bool dangles = attempt->mode == "include" && !attempt->found_files;
    return diagnosis(
        Health::failed,
        attempt->place + (dangles ? " includes " + attempt->path.native() + ", which is missing or closed to you"
                                  : " does not load the plugin: " + std::string(trim(text_of(*attempt)))),
        first + "make the line " + right_line());
}

bool is_known_argument(std::string_view argument) {
    if (argument.starts_with("timeout=")) return parse_number<int>(argument.substr(8)).value_or(0) > 0;
    return argument.starts_with("default=");
}

// The plugin compares names exactly, so a slip leaves the partition's jobs alone without a word.
std::optional<Diagnosis> fault_of_partitions(const PlugstackLine& line, Strings partitions) {
    if (partitions.empty()) return std::nullopt;
    partitions.emplace_back("all");
    for (const std::string& argument : line.arguments) {
        if (!argument.starts_with("default=")) continue;
        for (const std::string& name : split(argument.substr(8), ",")) {
            if (std::ranges::count(partitions, name) > 0) continue;
            return diagnosis(Health::warning, line.place + " names " + in_quotes(name) + ", which is not a partition",
                             "write one of these, exactly and with no quotes: " + join(partitions, ", "));
        }
    }
    return std::nullopt;
}

std::optional<Diagnosis> fault_of_arguments(const Plugstack& plugstack, const PlugstackLine& ours) {
    for (const PlugstackLine& line : plugstack.lines) {
        if (line.mode != "include" || std::ranges::none_of(line.arguments, is_known_argument)) continue;
        return diagnosis(Health::failed,
                         line.place + " is an include, so Slurm ignores " + in_quotes(join(line.arguments, " ")),
                         "move that to the end of " + ours.place);
    }
    const auto odd = std::ranges::find_if_not(ours.arguments, is_known_argument);
    if (odd == ours.arguments.end()) return std::nullopt;
    return diagnosis(Health::failed, ours.place + " has the argument " + in_quotes(*odd),
                     "the plugin takes default=all, default=PARTITION,PARTITION and timeout=SECONDS, each with no "
                     "blank in it; settings go into " +
                         site_settings_file().native());
}

}  // namespace

std::vector<PlugstackLine> Plugstack::our_lines() const {
    std::vector<PlugstackLine> ours;
    std::ranges::copy_if(lines, std::back_inserter(ours), &PlugstackLine::names_our_plugin);
    return ours;
}

Plugstack read_plugstack(const fs::path& file) {
    Plugstack plugstack{.top = file};
    add_file(file, plugstack);
    return plugstack;
}

Diagnosis check_plugstack(const Plugstack& plugstack, const Strings& partitions) {
    const auto closed = fault_of_access("plugstack", plugstack.files);
    if (closed && closed->health == Health::failed) return *closed;
    const std::vector<PlugstackLine> ours = plugstack.our_lines();
    if (ours.empty()) return explain_absence(plugstack);
    const PlugstackLine& line = ours[0];
    if (ours.size() > 1) {
        return diagnosis(Health::failed, "the plugin is loaded at " + line.place + " and at " + ours[1].place,
                         "remove one of the lines");
    }
    if (auto fault = fault_of_encoding(line)) return *std::move(fault);
    if (line.mode != "optional" && line.mode != "required") {
        return diagnosis(Health::failed, line.place + " starts with " + in_quotes(line.mode), "write `optional`");
    }
    if (auto fault = fault_of_arguments(plugstack, line)) return *std::move(fault);
    if (closed) return *closed;
    if (line.mode == "required") {
        return diagnosis(Health::warning,
                         line.place + " says `required`: after a Slurm upgrade every sbatch would fail",
                         "write `optional`");
    }
    if (auto fault = fault_of_partitions(line, partitions)) return *std::move(fault);
    const std::string arguments = line.arguments.empty() ? "" : ", with " + join(line.arguments, " ");
    return diagnosis(Health::ok, line.place + " loads the plugin" + arguments);
}

}  // namespace hpcrun
