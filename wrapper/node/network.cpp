#include "node/network.hpp"

#include <arpa/inet.h>
#include <net/if_arp.h>
#include <net/route.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <set>

namespace hpcrun {
namespace {

using RouteTable = std::map<std::string, std::vector<Route>>;

std::uint32_t hexadecimal(std::string_view text) {
    return parse_number<std::uint32_t>(text, 16).value_or(0);
}

Address ipv4_from_table(std::string_view field) {
    Address address{{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};
    const std::uint32_t in_memory = hexadecimal(field);
    std::memcpy(&address.bytes[12], &in_memory, sizeof in_memory);
    return address;
}

Address ipv6_from_table(std::string_view field) {
    Address address;
    for (std::size_t byte = 0; byte < address.bytes.size() && 2 * byte < field.size(); ++byte) {
        address.bytes[byte] = hexadecimal(field.substr(2 * byte, 2));
    }
    return address;
}

RouteTable read_routes(const SystemFiles& files) {
    RouteTable table;
    for (const std::string& line : split(files.text("proc/net/route"), "\n")) {
        const Strings field = split(line, " \t");
        if (field.size() < 8 || field[0] == "Iface" || (hexadecimal(field[3]) & RTF_REJECT) != 0) continue;
        const int bits = Subnet::ipv4_bits + std::popcount(hexadecimal(field[7]));
        Route route{subnet_of(ipv4_from_table(field[1]), bits), {}, parse_number<unsigned>(field[6]).value_or(0)};
        if (hexadecimal(field[2]) != 0) route.gateway = ipv4_from_table(field[2]);
        table[field[0]].push_back(route);
    }
    for (const std::string& line : split(files.text("proc/net/ipv6_route"), "\n")) {
        constexpr std::uint32_t own_address = 0x80000000;
        const Strings field = split(line, " \t");
        if (field.size() < 10 || (hexadecimal(field[8]) & (RTF_REJECT | own_address)) != 0) continue;
        const int bits = static_cast<int>(std::min(hexadecimal(field[1]), 128U));
        Route route{subnet_of(ipv6_from_table(field[0]), bits), {}, hexadecimal(field[5])};
        if (const Address gateway = ipv6_from_table(field[4]); gateway != Address()) route.gateway = gateway;
        const bool multicast = route.destination.base.bytes[0] == 0xff;
        if (!multicast && !route.destination.base.is_link_local()) table[field[9]].push_back(route);
    }
    return table;
}

std::string read_type(const SystemFiles& files, const std::string& folder, const std::string& name) {
    for (const std::string& line : split(files.text(folder + "/uevent"), "\n")) {
        if (line.starts_with("DEVTYPE=")) return line.substr(line.find('=') + 1);
    }
    const int hardware = parse_number<int>(files.text(folder + "/type")).value_or(ARPHRD_ETHER);
    if (hardware == ARPHRD_LOOPBACK || name == "lo") return "loopback";
    if (hardware != ARPHRD_ETHER && hardware != ARPHRD_INFINIBAND) return "tunnel";
    return "";
}

Strings find_cards(const SystemFiles& files, const std::string& name, int depth = 0) {
    constexpr int deepest_stack = 4;
    constexpr std::string_view link = "lower_";
    Strings cards;
    for (const std::string& entry : depth < deepest_stack ? files.list("sys/class/net/" + name) : Strings()) {
        if (!entry.starts_with(link)) continue;
        const Strings beneath = find_cards(files, entry.substr(link.size()), depth + 1);
        cards.insert(cards.end(), beneath.begin(), beneath.end());
    }
    return cards.empty() && depth > 0 ? Strings{name} : cards;
}

// A node may have a default route on every rail; the one that its traffic takes marks the front end.
void mark_default_route(std::vector<Interface>& interfaces) {
    std::map<std::pair<bool, unsigned>, Interface*> by_preference;
    for (Interface& interface : interfaces) {
        for (const Route& route : interface.routes) {
            if (!route.destination.is_everything()) continue;
            by_preference.emplace(std::pair(!route.destination.base.is_ipv4(), route.metric), &interface);
        }
    }
    if (!by_preference.empty()) by_preference.begin()->second->default_route = true;
}

}  // namespace

bool Interface::is_overlay() const {
    static const std::set<std::string> overlays{"vxlan",  "geneve",    "wireguard", "gretap",     "erspan",
                                                "tunnel", "ip6gretap", "bareudp",   "openvswitch"};
    return overlays.contains(type);
}

bool Interface::is_on(const Subnet& subnet) const {
    return std::ranges::any_of(routes, [&](const Route& route) {
        const Subnet& own = route.destination;
        return !route.gateway && !own.is_everything() && (subnet.contains(own.base) || own.contains(subnet.base));
    });
}

std::optional<Subnet> Interface::route_to(const Address& address) const {
    std::optional<Subnet> narrowest;
    for (const Route& route : routes) {
        const Subnet& subnet = route.destination;
        if (subnet.is_everything() || !subnet.contains(address)) continue;
        if (!narrowest || subnet.bits > narrowest->bits) narrowest = subnet;
    }
    return narrowest;
}

const Interface* Network::interface(std::string_view name) const {
    const auto found = std::ranges::find(interfaces, name, &Interface::name);
    return found == interfaces.end() ? nullptr : &*found;
}

std::vector<Interface> read_interfaces(const SystemFiles& files) {
    RouteTable routes = read_routes(files);
    const bool has_routes = !routes.empty();
    std::vector<Interface> interfaces;
    for (const std::string& name : files.list("sys/class/net")) {
        const std::string folder = "sys/class/net/" + name;
        if (name == "bonding_masters") continue;
        Interface interface { .name = name, .routes = std::move(routes[name]) };
        routes.erase(name);
        const std::string state = files.text(folder + "/operstate");
        interface.up = state.empty() || state == "up" || state == "unknown";
        interface.type = read_type(files, folder, name);
        // A container host has hundreds of interfaces without an address, and reading a speed asks the firmware.
        if (interface.up && (!has_routes || !interface.routes.empty())) {
            interface.physical = files.exists(folder + "/device");
            interface.driver = files.link_name(folder + "/device/driver");
            if (interface.type == "bond" || interface.type == "vlan") interface.cards = find_cards(files, name);
            interface.enslaved = !files.link_name(folder + "/master").empty();
            interface.gigabits = std::max(parse_number<int>(files.text(folder + "/speed")).value_or(0), 0) / 1000.0;
        }
        interfaces.push_back(std::move(interface));
    }
    for (auto& [name, left_over] : routes) {
        if (name != "lo" && name != "*") interfaces.push_back({.name = name, .routes = std::move(left_over)});
    }
    mark_default_route(interfaces);
    return interfaces;
}

Network read_network(const SystemFiles& files, GidSlots slots) {
    Network network{.interfaces = read_interfaces(files)};
    network.has_routes = std::ranges::any_of(network.interfaces, [](const auto& each) { return !each.routes.empty(); });
    network.ports = read_rdma_ports(files, network, slots);
    return network;
}

}  // namespace hpcrun
