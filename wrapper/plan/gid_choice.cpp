#include "plan/gid_choice.hpp"

#include <algorithm>

namespace hpcrun {
namespace {

bool leads_to_front_end(const Interface& interface, const Gid& gid) {
    const auto subnet = interface.route_to(gid.address);
    return interface.default_route && std::ranges::any_of(interface.routes, [&](const Route& route) {
               if (!route.destination.is_everything()) return false;
               return !route.gateway || !subnet || route.gateway->is_link_local() || subnet->contains(*route.gateway);
           });
}

// What speaks against an entry, the gravest first.
auto drawbacks(const Gid& gid, const Network& network) {
    static const Interface unseen;
    const Interface* found = network.interface(gid.netdev);
    const Interface& interface = found != nullptr ? *found : unseen;
    const auto subnet = subnet_of_gid(gid, network);
    return std::array{gid.address.is_link_local(), !interface.up, !subnet || subnet->bits == 128, gid.roce_version != 2,
                      interface.type == "bridge", !gid.address.is_ipv4(), leads_to_front_end(interface, gid),
                      // Lossless RoCE is often given a VLAN of its own, whose tag carries the priority.
                      interface.type != "vlan"};
}

}  // namespace

std::optional<Subnet> subnet_of_gid(const Gid& gid, const Network& network) {
    const Interface* interface = network.interface(gid.netdev);
    if (const auto route = interface != nullptr ? interface->route_to(gid.address) : std::nullopt) return route;
    return gid.address.is_ipv4() ? std::nullopt : std::optional(subnet_of(gid.address, 64));
}

GidChoice choose_gid(const RdmaPort& port, const Network& network, const std::optional<Subnet>& subnet,
                     bool last_resort) {
    GidChoice choice;
    for (const Gid& gid : port.gids) {
        const Interface* interface = network.interface(gid.netdev);
        if (interface != nullptr && interface->is_overlay()) continue;
        if (subnet ? !subnet->contains(gid.address) : gid.address.is_link_local() && !last_resort) continue;
        if (choice.gid == nullptr || drawbacks(gid, network) < drawbacks(*choice.gid, network)) {
            choice = {&gid};
        } else if (!subnet && drawbacks(gid, network) == drawbacks(*choice.gid, network) &&
                   subnet_of_gid(gid, network) != subnet_of_gid(*choice.gid, network)) {
            choice.rival = &gid;
        }
    }
    return choice;
}

const Gid* default_gid_of_ucx(const RdmaPort& port) {
    const auto best = std::ranges::min_element(
        port.gids, {}, [](const Gid& gid) { return std::pair(gid.roce_version != 2, !gid.address.is_ipv4()); });
    return best == port.gids.end() ? nullptr : &*best;
}

}  // namespace hpcrun
