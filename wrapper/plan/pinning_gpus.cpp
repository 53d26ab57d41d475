#include "plan/pinning_gpus.hpp"

#include <algorithm>

namespace hpcrun {
namespace {

struct Vendor {
    std::string name;
    Strings variables;  // each counts within the devices that the ones before it show
};

const std::vector<Vendor>& vendors() {
    static const std::vector<Vendor> table{
        {"nvidia", {"CUDA_VISIBLE_DEVICES"}},
        {"amd", {"ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL"}},
        {"intel", {"ZE_AFFINITY_MASK"}},
    };
    return table;
}

// Slurm sets every vendor's variable alike, so the node's own cards decide.
const Vendor& vendor_of(const Topology& topology, const Environment& environment) {
    const auto fit = [&](const Vendor& vendor) {
        return std::pair(std::ranges::count(topology.gpus, vendor.name, &Gpu::vendor) > 0,
                         environment.contains(vendor.variables.front()));
    };
    return *std::ranges::max_element(vendors(), {}, fit);
}

// The node's own numbers for the GPUs that Slurm granted, in order.
std::vector<int> granted_by_slurm(const Environment& environment) {
    std::vector<int> granted;
    const char* variable = environment.contains("SLURM_STEP_GPUS") ? "SLURM_STEP_GPUS" : "SLURM_JOB_GPUS";
    for (const std::string& word : split(value_of(environment, variable), ",")) {
        if (const auto number = parse_number<int>(word)) granted.push_back(*number);
    }
    std::ranges::sort(granted);
    return granted;
}

bool is_uuid(const std::string& name) {
    return name.starts_with("GPU-") || name.starts_with("MIG-");
}

// Intel's "1.0" is a tile of card 1.
std::optional<int> card_number(const std::string& name) {
    const auto number = parse_number<int>(name.substr(0, name.find('.')));
    return number && *number >= 0 ? number : std::nullopt;
}

// As the GPU runtimes do, reads up to the first entry that names no device, such as -1 or NoDevFiles.
Strings visible_names(const std::string& list) {
    Strings names = split(list, ",");
    names.erase(std::ranges::find_if(names, [](const auto& name) { return !card_number(name) && !is_uuid(name); }),
                names.end());
    return names;
}

// The node's number for each visible name, or -1. Under a device cgroup the names count the granted GPUs from 0.
std::vector<int> node_numbers(const Strings& names, const std::vector<int>& granted) {
    const bool renumbered = !granted.empty() && !std::ranges::all_of(names, [&](const std::string& name) {
        return std::ranges::binary_search(granted, card_number(name).value_or(-1));
    });
    std::vector<int> numbers;
    for (const std::string& name : names) {
        if (const auto number = card_number(name)) {
            numbers.push_back(renumbered && *number < std::ssize(granted) ? granted[*number] : *number);
        } else {
            numbers.push_back(names.size() == granted.size() ? granted[numbers.size()] : -1);
        }
    }
    return numbers;
}

}  // namespace

JobGpus::JobGpus(const Topology& topology, const PinRequest& request, const Environment& environment)
    : ranks_(request.ranks), binds_(request.gpu_bind) {
    const Vendor& vendor = vendor_of(topology, environment);
    for (const std::string& variable : vendor.variables) {
        if (!environment.contains(variable)) continue;
        (variable_.empty() ? variable_ : inner_variables_.emplace_back()) = variable;
    }
    const std::vector<int> granted = granted_by_slurm(environment);
    Strings names = visible_names(value_of(environment, variable_));
    if (variable_.empty()) {
        variable_ = vendor.variables.front();
        // Slurm's numbers alone do not tell what the job calls its GPUs; a device cgroup is by far the likeliest.
        const auto cards = binds_ ? std::ranges::count(topology.gpus, vendor.name, &Gpu::vendor) : 0;
        while (std::ssize(names) < (granted.empty() ? cards : std::ssize(granted))) {
            names.push_back(std::to_string(names.size()));
        }
    }
    const std::vector<int> numbers = node_numbers(names, granted);
    for (std::size_t index = 0; index < names.size(); ++index) {
        Device& device = gpus_.emplace_back(Device{.name = names[index]});
        for (const Gpu& gpu : topology.gpus) {
            if (gpu.vendor == vendor.name && gpu.index == numbers[index]) device.near = gpu.near;
        }
        for (const Core& core : topology.cores) {
            if (device.near.contains(core.cpus.front())) device.sockets.insert(core.socket);
        }
    }
}

bool JobGpus::located() const {
    return std::ranges::any_of(gpus_, [](const Device& gpu) { return !gpu.sockets.empty(); });
}

bool JobGpus::on_socket(int socket) const {
    return std::ranges::any_of(gpus_,
                               [&](const Device& gpu) { return gpu.sockets.empty() || gpu.sockets.contains(socket); });
}

// Left to themselves, programs take their local rank modulo the number of GPUs. When we choose, neighbours share one.
const JobGpus::Device& JobGpus::device_of(int rank) const {
    return gpus_[binds_ ? rank * gpus_.size() / ranks_ : rank % gpus_.size()];
}

int JobGpus::nearness(int rank, const Core& core) const {
    const Device& gpu = device_of(rank);
    return gpu.near.contains(core.cpus.front()) ? 2 : static_cast<int>(gpu.sockets.contains(core.socket));
}

void JobGpus::match(std::vector<Mask>& masks) const {
    std::vector<Mask> matched(masks.size());
    for (const int wanted : {2, 1, 0}) {
        // For each GPU, the masks before this one are taken or too far.
        std::map<const Device*, std::size_t> next_mask;
        for (int rank = 0; rank < ranks_; ++rank) {
            const auto is_near = [&](const Core& core) { return nearness(rank, core) >= wanted; };
            for (std::size_t& next = next_mask[&device_of(rank)]; matched[rank].empty() && next < masks.size();
                 ++next) {
                if (std::ranges::any_of(masks[next], is_near)) matched[rank].swap(masks[next]);
            }
        }
    }
    masks = std::move(matched);
}

Environment JobGpus::narrowed_for(int rank) const {
    Environment narrowed{{variable_, device_of(rank).name}};
    for (const std::string& variable : inner_variables_) narrowed.emplace(variable, "0");
    return narrowed;
}

}  // namespace hpcrun
