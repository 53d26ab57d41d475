// The checks of our own files, settings and records.
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "common/error.hpp"
#include "common/paths.hpp"
#include "common/process.hpp"
#include "config/load.hpp"
#include "doctor/diagnosis.hpp"
#include "installed_parts.hpp"
#include "node/library_search.hpp"
#include "plan/recipes.hpp"

namespace hpcrun {
namespace {

bool same_file(const fs::path& one, const fs::path& other) {
    std::error_code missing;
    return fs::equivalent(one, other, missing);
}

std::string describe_namesake(const fs::path& program) {
    const bool is_hpctoolkit = find_program(program.parent_path() / "hpcstruct", {}).has_value();
    return (is_hpctoolkit ? "HPCToolkit's " : "another program, ") + program.native() + (is_hpctoolkit ? "" : ",");
}

// Every user makes a folder of their own there, so none may own it or be able to remove another's.
std::optional<Diagnosis> fault_of_site_records(const fs::path& folder) {
    struct stat status {};
    const bool exists = stat(folder.c_str(), &status) == 0 && S_ISDIR(status.st_mode);
    if (exists && status.st_uid == 0 && (status.st_mode & (S_ISVTX | S_IWOTH)) != S_IWOTH) return std::nullopt;
    return Diagnosis{"records", Health::failed,
                     "site-record-dir " + folder.native() +
                         (exists ? " lets one user replace another's records" : " is not a folder"),
                     "as root, run `install -d -o root -m 1777 " + shell_quote(folder.native()) + "`"};
}

}  // namespace

Diagnosis check_installation(const Environment& environment) {
    const LibrarySearch search(environment);
    for (const std::string& part : split(installed_parts, " ")) {
        const fs::path file = install_prefix() / part;
        const bool is_program = part.starts_with("libexec/");
        if (is_program && access(file.c_str(), X_OK) == 0 && MappedFile(file).bytes().starts_with("#!")) continue;
        const auto object = open_object(file);
        if (!object || (is_program && access(file.c_str(), X_OK) != 0)) {
            return {"installation", Health::failed, file.native() + " is missing, damaged or closed to you",
                    "reinstall the hpcrun package, or run `make install` again"};
        }
        Strings missing;
        search.find_among_needed(
            *object, [](const LoadedObject&) { return false; }, missing);
        if (!missing.empty()) {
            return {"installation", Health::failed, file.native() + " needs " + join(missing, " and "),
                    "install the package that provides " + missing[0] + " on every node"};
        }
    }
    return {"installation", Health::ok, "hpcrun " HPCRUN_VERSION " in " + install_prefix().native()};
}

Diagnosis check_path(const Environment& environment) {
    const fs::path ours = hpcrun_program();
    std::vector<fs::path> found;
    for (const std::string& folder : split(value_of(environment, "PATH"), ":")) {
        if (const auto program = find_program(fs::path(folder) / "hpcrun", environment)) found.push_back(*program);
    }
    const auto other = std::ranges::find_if(found, [&](const fs::path& file) { return !same_file(file, ours); });
    const std::string put_first = "put " + ours.parent_path().native() + " first on PATH, or call " + ours.native() +
                                  " by its path; --fabric-auto does not use PATH";
    if (found.empty()) return {"path", Health::warning, "hpcrun is not on PATH", put_first};
    if (other == found.end()) return {"path", Health::ok, "`hpcrun` is " + found[0].native()};
    if (other == found.begin())
        return {"path", Health::warning, describe_namesake(*other) + " hides this hpcrun", put_first};
    return {"path", Health::warning, describe_namesake(*other) + " is hidden by this hpcrun",
            "call it by its path, or load its module when you need it"};
}

Diagnosis check_configuration(const Environment& environment, const Assignments& options, Settings& settings) {
    try {
        settings = load_settings(environment, options);
    } catch (const UsageError& error) {
        return {"configuration", Health::failed, error.what(), "correct it; until then your jobs fail"};
    } catch (const Error& error) {
        return {"configuration", Health::failed, error.what(), "correct it; until then every job runs untouched"};
    }
    if (!settings.notices.empty()) {
        return {"configuration", Health::warning, join(settings.notices, "; "), "remove your own setting"};
    }
    Strings given;
    for (const SettingInfo& setting : setting_table()) {
        if (settings.given(setting.key)) given.push_back(std::string(setting.name) + "=" + settings.text(setting.key));
    }
    return {"configuration", Health::ok, given.empty() ? "all settings are at their defaults" : join(given, " ")};
}

Diagnosis check_recipes() {
    const std::vector<fs::path> folders{own_data("recipes"), fs::path(site_directory) / "recipes"};
    // A file named after an MPI or a cloud is read only when that one is asked for.
    std::set<std::string> names{""};
    for (const fs::path& folder : folders) {
        for (const fs::path file : list_directory(folder)) names.insert(file.stem());
    }
    try {
        for (const std::string& name : names) load_cookbook(folders, name, name);
    } catch (const Error& error) {
        return {"recipes", Health::failed, error.what(),
                "correct or reinstall the file; until then jobs that need it run untouched"};
    }
    return {"recipes", Health::ok, "those in " + folders[0].native() + " and " + folders[1].native() + " can be read"};
}

Diagnosis check_records(const Settings& settings, const Environment& environment) {
    if (settings.given(Key::site_record_dir)) {
        if (auto fault = fault_of_site_records(settings.text(Key::site_record_dir))) return *std::move(fault);
    }
    const fs::path folder = record_directory(settings, environment);
    const std::string elsewhere = "set record-dir to a folder of yours that every node mounts";
    fs::path nearest = folder;
    while (access(nearest.c_str(), F_OK) != 0 && nearest.has_relative_path()) nearest = nearest.parent_path();
    if (std::error_code unreadable;
        !fs::is_directory(nearest, unreadable) || access(nearest.c_str(), W_OK | X_OK) != 0) {
        return {"records", Health::failed,
                "records go to " + folder.native() + ", but you cannot make files in " + nearest.native(), elsewhere};
    }
    const bool is_in_site_folder = settings.given(Key::site_record_dir) && !settings.given(Key::record_dir);
    if (is_in_site_folder && nearest == folder && !is_private_directory(folder)) {
        return {"records", Health::failed, folder.native() + " is a link, someone else's, or open to others",
                "ask root to remove it"};
    }
    constexpr std::uintmax_t little_space = 16 << 20;
    if (std::error_code unknown; fs::space(nearest, unknown).available < little_space) {
        return {"records", Health::warning, "the file system of " + folder.native() + " is nearly full",
                "free some space, or " + elsewhere};
    }
    const auto days = static_cast<long long>(settings.number(Key::keep_days));
    return {"records", Health::ok, folder.native() + ", kept for " + (days > 0 ? counted(days, "day") : "ever")};
}

}  // namespace hpcrun
