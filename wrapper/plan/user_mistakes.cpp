#include "plan/user_mistakes.hpp"

#include <algorithm>

namespace hpcrun {
namespace {

struct DeviceList {
    std::string name;
    bool takes_ports, takes_interfaces, by_prefix;
    std::string separators = ",";
};

const std::vector<DeviceList> device_lists{
    {"UCX_NET_DEVICES", true, true, false},
    {"OMPI_MCA_btl_openib_if_include", true, false, false},
    {"OMPI_MCA_btl_tcp_if_include", false, true, false},
    {"FI_VERBS_IFACE", false, true, true},
    {"FI_TCP_IFACE", false, true, true},
    {"MV2_IBA_HCA", true, false, false, ":"},
    {"MVP_IBA_HCA", true, false, false, ":"},
    {"NCCL_IB_HCA", true, false, true, ",="},
};

// Each GID index, and the variable that names the devices that it is for.
const Environment gid_variables{{"UCX_IB_GID_INDEX", "UCX_NET_DEVICES"},
                                {"MV2_DEFAULT_GID_INDEX", "MV2_IBA_HCA"},
                                {"MVP_DEFAULT_GID_INDEX", "MVP_IBA_HCA"},
                                {"NCCL_IB_GID_INDEX", "NCCL_IB_HCA"}};

bool exists(const std::string& item, const DeviceList& list, const Network& network) {
    const auto is = [&](const std::string& name) { return list.by_prefix ? name.starts_with(item) : name == item; };
    const auto is_port = [&](const RdmaPort& port) {
        if (port.state == "DOWN") return false;
        return list.takes_ports ? is(port.device) || is(port.name()) : is(port.netdev);
    };
    const auto is_interface = [&](const Interface& interface) {
        const auto subnet = parse_subnet(item);
        return interface.up && (is(interface.name) || (subnet && (!network.has_routes || interface.is_on(*subnet))));
    };
    return item == "all" || std::ranges::any_of(network.ports, is_port) ||
           (list.takes_interfaces && std::ranges::any_of(network.interfaces, is_interface));
}

std::optional<Mistake> check_devices(const PlanInputs& inputs, const DeviceList& list, const std::string& ours) {
    const Strings items = split(join(inputs.user.included(list.name), ","), list.separators);
    Strings absent;
    std::ranges::copy_if(items, std::back_inserter(absent),
                         [&](const std::string& item) { return !exists(item, list, inputs.network); });
    if (absent.empty()) return std::nullopt;
    return Mistake{list.name,
                   inputs.user.quote(list.name) + " names " + printable(join(absent, ",")) +
                       ", which is absent or down on this node. Unset it, or use " + list.name + "=" + ours,
                   absent.size() == items.size() && !list.name.starts_with("NCCL_")};
}

std::optional<Mistake> check_gid(const PlanInputs& inputs, const std::string& name, const Rails& rails) {
    const auto index = parse_number<int>(inputs.user.value(name));
    if (!index || *index < 0) return std::nullopt;
    Rails empty;
    std::ranges::copy_if(rails, std::back_inserter(empty), [&](const Rail& rail) {
        // Only UCX applies the index to InfiniBand ports too.
        const bool applies = rail.gid != nullptr || name.starts_with("UCX_");
        return applies && rail.port->has_gid_table && std::ranges::count(rail.port->gids, *index, &Gid::index) == 0;
    });
    if (empty.empty()) return std::nullopt;
    const auto right = common_gid_index(rails);
    return Mistake{name,
                   inputs.user.quote(name) + " names an empty GID slot of " + join(names_of(empty), ",") +
                       " on this node. Unset it" + (right ? ", or use " + name + "=" + std::to_string(*right) : ""),
                   empty.size() == rails.size() && !name.starts_with("NCCL_")};
}

}  // namespace

std::vector<Mistake> find_mistakes(const PlanInputs& inputs, const Cooked& cooked, const Rails& rails) {
    std::vector<Mistake> mistakes;
    for (const DeviceList& list : device_lists) {
        const auto ours = cooked.overruled.find(list.name);
        if (ours == cooked.overruled.end()) continue;
        if (auto mistake = check_devices(inputs, list, ours->second)) mistakes.push_back(std::move(*mistake));
    }
    for (const auto& [name, devices] : gid_variables) {
        // The rails follow the user's devices for UCX alone.
        const bool is_for_rails =
            cooked.env.contains(devices) || (name.starts_with("UCX_") && cooked.overruled.contains(devices));
        if (auto mistake = is_for_rails ? check_gid(inputs, name, rails) : std::nullopt)
            mistakes.push_back(std::move(*mistake));
    }
    return mistakes;
}

}  // namespace hpcrun
