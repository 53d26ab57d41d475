#include "plan/tcp_choice.hpp"

#include <algorithm>
#include <functional>

namespace hpcrun {
namespace {

bool has_route(const Interface& interface, bool ipv4_only) {
    return std::ranges::any_of(interface.routes, [&](const Route& route) {
        const Address& base = route.destination.base;
        return !base.is_link_local() && (base.is_ipv4() || !ipv4_only);
    });
}

// The host's end of the link to its own management controller.
bool is_usb(const Interface& interface) {
    return interface.driver.starts_with("cdc_") || interface.driver == "rndis_host";
}

bool leaves_the_node(const Interface& interface) {
    return (interface.is_on_hardware() && !is_usb(interface)) || interface.default_route;
}

// The default route counts as a subnet, because it is what joins the nodes of different racks.
Strings subnets_of(const std::vector<Interface>& interfaces) {
    Strings subnets;
    for (const Interface& interface : interfaces) {
        for (const Route& route : interface.routes) {
            const Subnet& subnet = route.destination;
            if (subnet.base.is_link_local() || (route.gateway && !subnet.is_everything())) continue;
            if (const std::string text = subnet.text(); !has_item(subnets, text)) subnets.push_back(text);
        }
    }
    return subnets;
}

bool may_reach_all_nodes(const Interface& interface, const Strings& shared_subnets) {
    return std::ranges::any_of(interface.routes, [&](const Route& route) {
        return route.gateway || has_item(shared_subnets, route.destination.text());
    });
}

}  // namespace

TcpChoice choose_tcp(const Network& network, const CloudShape& shape, const Settings& settings,
                     const Strings& shared_subnets) {
    TcpChoice choice;
    std::vector<Interface> fit;
    std::ranges::copy_if(network.interfaces, std::back_inserter(fit), [&](const Interface& interface) {
        if (!interface.up || interface.type == "loopback") return false;
        return network.has_routes ? has_route(interface, false) : !interface.enslaved;
    });
    const auto prefer = [&](const auto& test) {
        if (std::ranges::none_of(fit, test)) return false;
        std::erase_if(fit, std::not_fn(test));
        return true;
    };
    const Strings devices = settings.list(Key::devices);
    const auto subnet = parse_subnet(settings.text(Key::subnet));
    const auto is_named = [&](const Interface& interface) { return std::ranges::count(devices, interface.name) > 0; };
    const auto is_in_subnet = [&](const Interface& interface) { return subnet && interface.is_on(*subnet); };
    if (!prefer(is_named) && !prefer(is_in_subnet)) {
        std::erase_if(fit, [](const Interface& interface) { return interface.is_overlay(); });
        prefer([](const Interface& interface) { return has_route(interface, true); });
        // In a container the only way out is a virtual interface.
        if (!prefer(leaves_the_node)) prefer([](const Interface& interface) { return interface.type != "bridge"; });
        if (shape.tcp_on_front_end) prefer(std::mem_fn(&Interface::default_route));
        choice.subnets = subnets_of(fit);
        if (!shared_subnets.empty()) {
            prefer([&](const Interface& interface) { return may_reach_all_nodes(interface, shared_subnets); });
        }
        // Virtual interfaces report a speed that means nothing.
        const auto speed = [](const Interface& each) { return each.is_on_hardware() ? each.gigabits : 0; };
        double fastest = 0;
        for (const Interface& interface : fit) fastest = std::max(fastest, speed(interface));
        prefer([&](const Interface& interface) { return speed(interface) == fastest || speed(interface) == 0; });
    }
    // Where a library takes one interface, it gets the first: the one that every node is surest to share.
    std::stable_partition(fit.begin(), fit.end(), std::mem_fn(&Interface::default_route));
    for (const Interface& interface : fit) choice.interfaces.push_back(interface.name);
    return choice;
}

}  // namespace hpcrun
