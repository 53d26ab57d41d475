#include "node/snapshot.hpp"

#include "common/error.hpp"
#include "node/cloud.hpp"
#include "node/network.hpp"
#include "node/topology.hpp"

namespace hpcrun {
namespace {

constexpr const char* status_file = "proc/self/status";
constexpr std::string_view allowed_label = "Cpus_allowed_list:";

void save_nccl_settings(const fs::path& folder) {
    Strings lines = split(try_read_file("/etc/nccl.conf").value_or(""), "\n");
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("NCCL_"); });
    if (!lines.empty()) save_in_snapshot(folder / "etc/nccl.conf", join(lines, "\n") + "\n");
}

}  // namespace

void save_snapshot(const fs::path& folder, const Settings& settings) {
    if (folder.empty() || !list_directory(folder).empty()) {
        throw UsageError(in_quotes(folder.native()) + " cannot hold a snapshot; name a new or empty folder");
    }
    try {
        fs::create_directories(folder);
        read_network(SystemFiles("/", folder), GidSlots::all);
        save_topology(folder);
        save_cloud(folder, settings);
        save_nccl_settings(folder);
        save_in_snapshot(folder / status_file,
                         std::string(allowed_label) + "\t" + format_cpu_list(affinity_of()) + "\n");
    } catch (const fs::filesystem_error& error) {
        throw UsageError("cannot write " + printable(error.path1().native()) + ": " + error.code().message());
    }
}

std::optional<CpuSet> allowed_cpus_in_snapshot(const fs::path& folder) {
    for (const std::string& line : split(SystemFiles(folder).text(status_file), "\n")) {
        if (line.starts_with(allowed_label)) return parse_cpu_list(trim(line.substr(allowed_label.size())));
    }
    return std::nullopt;
}

}  // namespace hpcrun
