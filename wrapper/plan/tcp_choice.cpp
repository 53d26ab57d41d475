// Which interfaces carry TCP between nodes. Every node has the same address on docker0, so an MPI that tries it hangs.
#include <algorithm>
#include <functional>

#include "plan/port_choice.hpp"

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

}  // namespace

Strings choose_tcp_interfaces(const Network& network, const Settings& settings) {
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
        // Virtual interfaces report a speed that means nothing.
        const auto speed = [](const Interface& each) { return each.is_on_hardware() ? each.gigabits : 0; };
        double fastest = 0;
        for (const Interface& interface : fit) fastest = std::max(fastest, speed(interface));
        prefer([&](const Interface& interface) { return speed(interface) == fastest || speed(interface) == 0; });
    }
    // Where a library takes one interface, it gets the first: the one that every node is surest to share.
    std::stable_partition(fit.begin(), fit.end(), std::mem_fn(&Interface::default_route));
    Strings names;
    for (const Interface& interface : fit) names.push_back(interface.name);
    return names;
}

}  // namespace hpcrun
