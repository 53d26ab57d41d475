#include "node/topology_sysfs.hpp"

#include <algorithm>
#include <array>

#include "common/error.hpp"
#include "node/glob.hpp"
#include "node/system_files.hpp"

namespace hpcrun {
namespace {

struct GpuDriver {
    const char* name;
    const char* vendor;
};
constexpr std::array<GpuDriver, 4> gpu_drivers{
    {{"nvidia", "nvidia"}, {"amdgpu", "amd"}, {"i915", "intel"}, {"xe", "intel"}}};

CpuSet cpus_near(const fs::path& device, const Topology& topology) {
    try {
        if (const auto list = try_read_file(device / "local_cpulist")) return parse_cpu_list(*list);
    } catch (const UsageError&) {
        return {};
    }
    const auto domain = parse_number<int>(try_read_file(device / "numa_node").value_or(""));
    return domain && topology.numa_cpus.contains(*domain) ? topology.numa_cpus.at(*domain) : CpuSet();
}

}  // namespace

bool describes_cpus(const fs::path& root) {
    const fs::path folder = root / "sys/devices/system/cpu";
    return std::ranges::any_of(list_directory(folder), [&](const std::string& cpu) {
        return try_read_file(folder / cpu / "topology/core_cpus") ||
               try_read_file(folder / cpu / "topology/thread_siblings");
    });
}

void add_sysfs_devices(Topology& topology, const fs::path& root) {
    const fs::path devices = root / "sys/class/infiniband";
    for (const std::string& name : list_directory(devices)) {
        CpuSet near = cpus_near(devices / name / "device", topology);
        if (!near.empty()) topology.devices.try_emplace(name, std::move(near));
    }
    if (!topology.gpus.empty()) return;
    std::map<std::string, int> counts;
    for (const auto& [driver, vendor] : gpu_drivers) {
        const fs::path folder = root / "sys/bus/pci/drivers" / driver;
        for (const std::string& address : list_directory(folder)) {
            if (address.find(':') == std::string::npos) continue;
            topology.gpus.push_back({vendor, counts[vendor]++, cpus_near(folder / address, topology)});
        }
    }
}

void save_topology(const fs::path& snapshot) {
    Strings patterns{
        "/sys/devices/system/{cpu,node}/{online,possible}",
        "/sys/devices/system/cpu/cpu[0-9]*/{online,cpu_capacity,topology/*,cpufreq/cpuinfo_max_freq}",
        "/sys/devices/system/cpu/cpu[0-9]*/cache/index*/{level,type,size,shared_cpu_map}",
        "/sys/devices/system/node/node[0-9]*/{cpumap,distance,meminfo}",
        "/sys/class/infiniband/*/device/{local_cpulist,numa_node}",
    };
    for (const GpuDriver& driver : gpu_drivers) {
        patterns.push_back(std::string("/sys/bus/pci/drivers/") + driver.name + "/*:*/{local_cpulist,numa_node}");
    }
    for (const std::string& pattern : patterns) {
        for (const fs::path& file : files_matching(pattern)) {
            if (const auto text = try_read_file(file)) save_in_snapshot(snapshot / file.relative_path(), *text);
        }
    }
}

}  // namespace hpcrun
