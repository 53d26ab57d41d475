#include "node/hwloc_objects.hpp"

#include <hwloc.h>

#include <algorithm>
#include <span>
#include <tuple>

namespace hpcrun {
namespace {

// Favoured cores, and the spread between copies of one design, stay below this; efficiency cores lie above it.
constexpr double kind_speed_ratio = 1.1;

std::vector<hwloc_obj_t> objects_of(hwloc_topology_t loaded, hwloc_obj_type_t type) {
    std::vector<hwloc_obj_t> objects;
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(loaded, type, object)) != nullptr;) {
        objects.push_back(object);
    }
    return objects;
}

CpuSet cpus_of(hwloc_const_bitmap_t bitmap) {
    CpuSet cpus;
    for (int cpu = hwloc_bitmap_first(bitmap); cpu >= 0 && cpu < cpu_id_limit; cpu = hwloc_bitmap_next(bitmap, cpu)) {
        cpus.insert(cpus.end(), cpu);
    }
    return cpus;
}

hwloc_obj_t ancestor(hwloc_obj_t object, std::initializer_list<hwloc_obj_type_t> types) {
    while (object != nullptr && std::ranges::find(types, object->type) == types.end()) object = object->parent;
    return object;
}

// Numbers objects in the order in which they are first met.
class Numbering {
  public:
    int operator()(hwloc_obj_t object) { return numbers_.try_emplace(object, numbers_.size()).first->second; }

  private:
    std::map<hwloc_obj_t, int> numbers_;
};

// hwloc hangs memory that has no CPUs (HBM, CXL, a GPU's) on some larger object, so the smallest domain is the home.
hwloc_obj_t home_domain(const std::vector<hwloc_obj_t>& smallest_first, unsigned cpu) {
    const auto home = std::ranges::find_if(
        smallest_first, [&](hwloc_obj_t domain) { return hwloc_bitmap_isset(domain->cpuset, cpu) != 0; });
    return home == smallest_first.end() ? nullptr : *home;
}

struct Kind {
    CpuSet cpus;
    bool is_atom = false;
    double capacity = 0, megahertz = 0;
};

std::vector<Kind> read_kinds(hwloc_topology_t loaded) {
    std::vector<Kind> kinds(std::max(0, hwloc_cpukinds_get_nr(loaded, 0)));
    hwloc_bitmap_t bitmap = hwloc_bitmap_alloc();
    for (unsigned index = 0; index < kinds.size(); ++index) {
        unsigned count = 0;
        hwloc_info_s* infos = nullptr;
        hwloc_cpukinds_get_info(loaded, index, bitmap, nullptr, &count, &infos, 0);
        Kind& kind = kinds[index];
        kind.cpus = cpus_of(bitmap);
        for (const hwloc_info_s& info : std::span(infos, count)) {
            const std::string_view name = info.name;
            if (name == "CoreType") kind.is_atom = std::string_view(info.value) == "IntelAtom";
            if (name == "LinuxCapacity") kind.capacity = parse_number<int>(info.value).value_or(0);
            if (name == "FrequencyMaxMHz") kind.megahertz = parse_number<int>(info.value).value_or(0);
        }
    }
    hwloc_bitmap_free(bitmap);
    return kinds;
}

void rank_kinds(std::vector<Kind> kinds, std::vector<Core>& cores) {
    // x86 kernels give every core the same capacity, which then says nothing.
    const bool by_capacity =
        std::ranges::all_of(kinds, [](const Kind& kind) { return kind.capacity > 0; }) &&
        std::ranges::any_of(kinds, [&](const Kind& kind) { return kind.capacity != kinds[0].capacity; });
    const auto speed = [&](const Kind& kind) { return by_capacity ? kind.capacity : kind.megahertz; };
    std::ranges::sort(kinds, {}, [&](const Kind& kind) { return std::pair(kind.is_atom, -speed(kind)); });
    int rank = 0;
    const Kind* leader = kinds.data();
    for (const Kind& kind : kinds) {
        if (kind.is_atom != leader->is_atom || (speed(kind) > 0 && speed(kind) * kind_speed_ratio <= speed(*leader))) {
            ++rank;
            leader = &kind;
        }
        for (Core& core : cores) {
            if (kind.cpus.contains(core.cpus.front())) core.kind = rank;
        }
    }
}

void read_cores(hwloc_topology_t loaded, Topology& topology) {
    std::vector<hwloc_obj_t> domains = objects_of(loaded, HWLOC_OBJ_NUMANODE);
    std::ranges::stable_sort(domains, {}, [](hwloc_obj_t domain) { return hwloc_bitmap_weight(domain->cpuset); });
    for (hwloc_obj_t domain : domains) topology.numa_cpus[static_cast<int>(domain->os_index)] = cpus_of(domain->cpuset);
    const auto has_memory = [](hwloc_obj_t domain) { return domain->attr->numanode.local_memory > 0; };
    const bool sizes_known = std::ranges::any_of(domains, has_memory);

    Numbering socket_number, numa_number, l3_number;
    hwloc_obj_t previous_core = nullptr;
    topology.has_l3 = hwloc_get_nbobjs_by_type(loaded, HWLOC_OBJ_L3CACHE) > 0;
    for (hwloc_obj_t thread : objects_of(loaded, HWLOC_OBJ_PU)) {
        if (thread->os_index >= cpu_id_limit) continue;
        hwloc_obj_t core = ancestor(thread, {HWLOC_OBJ_CORE});
        if (core == nullptr || core != previous_core) {
            hwloc_obj_t socket = ancestor(thread, {HWLOC_OBJ_PACKAGE});
            hwloc_obj_t l3 = ancestor(thread, {HWLOC_OBJ_L3CACHE});
            hwloc_obj_t home = home_domain(domains, thread->os_index);
            // A domain with no usable memory may be missing from the tree; the group that held it stays.
            hwloc_obj_t domain = home != nullptr ? home : ancestor(thread, {HWLOC_OBJ_GROUP, HWLOC_OBJ_PACKAGE});
            topology.cores.push_back({.socket = socket_number(socket),
                                      .numa = numa_number(domain),
                                      .l3 = l3_number(l3 != nullptr ? l3 : socket),
                                      .has_memory = home != nullptr && (!sizes_known || has_memory(home))});
        }
        topology.cores.back().cpus.push_back(static_cast<int>(thread->os_index));
        previous_core = core;
    }
    rank_kinds(read_kinds(loaded), topology.cores);
}

// Empty for what is no GPU to compute on, such as a management controller's display.
std::string gpu_vendor(const hwloc_obj_attr_u::hwloc_pcidev_attr_s& device) {
    constexpr unsigned display_class = 0x03, vga_class = 0x0300, accelerator_class = 0x12;
    const unsigned base_class = device.class_id >> 8U;
    if (device.vendor_id == 0x10de && base_class == display_class) return "nvidia";
    if (device.vendor_id == 0x1002 && (base_class == display_class || base_class == accelerator_class)) return "amd";
    if (device.vendor_id == 0x8086 && base_class == display_class && device.class_id != vga_class) return "intel";
    return "";
}

void read_devices(hwloc_topology_t loaded, Topology& topology) {
    const auto near = [&](hwloc_obj_t device) {
        return cpus_of(hwloc_get_non_io_ancestor_obj(loaded, device)->cpuset);
    };
    for (hwloc_obj_t device : objects_of(loaded, HWLOC_OBJ_OS_DEVICE)) {
        if (device->name != nullptr && device->attr->osdev.type == HWLOC_OBJ_OSDEV_OPENFABRICS) {
            topology.devices[device->name] = near(device);
        }
    }
    std::vector<hwloc_obj_t> cards = objects_of(loaded, HWLOC_OBJ_PCI_DEVICE);
    std::ranges::sort(cards, {}, [](hwloc_obj_t card) {
        const auto& address = card->attr->pcidev;
        return std::tuple(address.domain, address.bus, address.dev, address.func);
    });
    std::map<std::string, int> counts;
    for (hwloc_obj_t card : cards) {
        if (const std::string vendor = gpu_vendor(card->attr->pcidev); !vendor.empty()) {
            topology.gpus.push_back({vendor, counts[vendor]++, near(card)});
        }
    }
}

}  // namespace

Topology read_hwloc_objects(hwloc_topology* loaded) {
    Topology topology;
    read_cores(loaded, topology);
    read_devices(loaded, topology);
    return topology;
}

}  // namespace hpcrun
