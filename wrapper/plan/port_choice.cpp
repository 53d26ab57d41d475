#include "plan/port_choice.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/error.hpp"
#include "plan/gid_choice.hpp"
#include "plan/tcp_choice.hpp"

namespace hpcrun {
namespace {

// Where ports of several kinds are equally fast, the earlier kind wins.
const Strings kinds{"infiniband", "efa", "omnipath", "slingshot", "cloud-rdma", "roce", "iwarp"};

bool is_named(const RdmaPort& port, const Strings& names) {
    return std::ranges::any_of(names, [&](const std::string& name) {
        return name == port.device || name == port.name() || name == port.netdev ||
               std::ranges::find(port.gids, name, &Gid::netdev) != port.gids.end();
    });
}

class Chooser {
  public:
    Chooser(const Network& network, const CloudShape& shape, const Settings& settings,
            const std::string& shared_subnets)
        : network_(network),
          shape_(shape),
          settings_(settings),
          devices_(settings.list(Key::devices)),
          subnet_(parse_subnet(settings.text(Key::subnet))),
          shared_subnets_(split(shared_subnets, ",")) {}

    PortChoice choose() {
        for (const RdmaPort& port : network_.ports) examine(port);
        choice_.fit = choice_.working;
        // A container, or a job with a share of the node's cards, sees every device in sysfs.
        keep(
            [&](const Rail& rail) {
                const auto stands_in = [&](const Rail& other) { return other.kind == rail.kind && other.port->opens; };
                return rail.port->opens || rail.port->device_file.empty() ||
                       std::ranges::none_of(choice_.working, stands_in);
            },
            "this process may not open its file under /dev");
        const std::string wanted = settings_.text(Key::fabric);
        if (wanted != "auto") {
            keep([&](const Rail& rail) { return rail.kind == wanted; }, "the fabric is set to " + wanted);
        }
        if (wanted != "tcp" && !follow_site()) follow_shape();
        keep_best();
        if (choice_.fit.empty() && wanted != "auto" && wanted != "tcp") report_missing(wanted);
        return finish();
    }

  private:
    void leave_out(const RdmaPort& port, const std::string& why) {
        choice_.fabric.left_out.push_back(port.name() + ": " + why);
    }

    std::string fault_of(Rail& rail) const {
        const RdmaPort& port = *rail.port;
        if (port.state == "INIT" || port.state == "ARMED") return "no subnet manager has activated the port";
        if (!port.state.empty() && !port.state.starts_with("ACTIVE")) return "the port is down";
        if (!port.physical_state.empty() && port.physical_state != "LinkUp") return "the port's link is down";
        if (rail.kind == "iwarp") {
            if (rail.netdev.empty() && !port.gids.empty()) rail.netdev = port.gids[0].netdev;
            const Interface* interface = network_.interface(rail.netdev);
            const bool bare = interface != nullptr && network_.has_routes && interface->routes.empty();
            return bare && !is_named(port, devices_) ? "its interface has no IP address" : "";
        }
        if (port.link_layer != "Ethernet" || !port.has_gid_table) return "";
        const GidChoice gids =
            choose_gid(port, network_, {subnet_, devices_, is_named(port, devices_), shared_subnets_});
        if (gids.gid == nullptr) return "it has no IP address" + (subnet_ ? " in " + subnet_->text() : "");
        rail.gid = gids.gid;
        rail.in_doubt = gids.in_doubt;
        rail.subnets = gids.subnets;
        if (!rail.gid->netdev.empty()) rail.netdev = rail.gid->netdev;
        return "";
    }

    void examine(const RdmaPort& port) {
        Rail rail{.port = &port, .kind = kind_of(port), .netdev = port.netdev};
        if (rail.kind.empty()) return leave_out(port, "MPI cannot use this kind of device");
        if (!shape_.fabrics.empty() && std::ranges::count(shape_.fabrics, rail.kind) == 0 &&
            !is_named(port, devices_)) {
            return leave_out(port, shape_.why);
        }
        const std::string fault = fault_of(rail);
        if (fault.empty()) return choice_.working.push_back(rail);
        leave_out(port, fault);
        faulty_.push_back(&port);
    }

    template <typename Test>
    void keep(const Test& test, const std::string& why_not) {
        std::erase_if(choice_.fit, [&](const Rail& rail) {
            if (!test(rail)) leave_out(*rail.port, why_not);
            return !test(rail);
        });
    }

    // Keeps the rails that pass, unless none does.
    template <typename Test>
    bool prefer(const Test& test, const std::string& why_not) {
        const bool found = std::ranges::any_of(choice_.fit, test);
        if (found) keep(test, why_not);
        return found;
    }

    bool has_default_route(const Rail& rail) const {
        const Interface* interface = network_.interface(rail.netdev);
        return interface != nullptr && interface->default_route;
    }

    bool is_beside_default_route(const Rail& rail) const {
        const auto front_end = std::ranges::find_if(network_.interfaces, &Interface::default_route);
        if (rail.gid == nullptr || front_end == network_.interfaces.end()) return false;
        return front_end->is_on(subnet_of(rail.gid->address, 128));
    }

    bool is_shared(const Rail& rail) const {
        return !rail.subnets.empty() && has_item(shared_subnets_, rail.subnets[0]);
    }

    // A link to a router has a subnet of a few addresses, and may keep its routes in a table of its own.
    bool may_be_routed(const Rail& rail) const {
        constexpr int point_to_point = 125;
        const Interface* interface = network_.interface(rail.netdev);
        return rail.subnets.empty() || interface == nullptr ||
               std::ranges::any_of(interface->routes, [](const Route& route) {
                   return route.gateway || route.destination.bits >= point_to_point;
               });
    }

    bool follow_devices() {
        const std::string setting =
            fmt::format("devices = \"{}\" ({})", join(devices_, ","), settings_.origin(Key::devices));
        const auto named = [&](const RdmaPort& port) { return is_named(port, devices_); };
        if (prefer([&](const Rail& rail) { return named(*rail.port); }, "not among " + setting)) {
            basis_ = "named by " + setting;
            return true;
        }
        const bool names_port = std::ranges::any_of(network_.ports, named);
        if (names_port || std::ranges::any_of(devices_, [&](auto& name) { return network_.interface(name); })) {
            keep([](const Rail&) { return false; }, "not among " + setting);
            if (names_port)
                choice_.fabric.fault = setting + " names no port that works: " + join(choice_.fabric.left_out, "; ");
            return true;
        }
        const std::string absent = setting + " names nothing on this node";
        if (choice_.fit.empty()) choice_.notices.push_back(absent);
        if (!choice_.fit.empty()) choice_.fabric.fault = absent + ", which has " + join(names_of(choice_.fit), ",");
        return false;
    }

    bool follow_site() {
        if (!devices_.empty() && follow_devices()) return true;
        if (!subnet_) return false;
        const std::string setting = fmt::format("subnet = \"{}\" ({})", subnet_->text(), settings_.origin(Key::subnet));
        const auto inside = [&](const Rail& rail) {
            const Interface* interface = network_.interface(rail.netdev);
            return rail.gid != nullptr || (interface != nullptr && interface->is_on(*subnet_));
        };
        if (prefer(inside, "not in " + setting)) {
            basis_ = "in " + setting;
            return true;
        }
        const bool is_for_tcp =
            std::ranges::any_of(network_.interfaces, [&](auto& each) { return each.is_on(*subnet_); });
        if (choice_.fit.empty() && !faulty_.empty() && !is_for_tcp) {
            choice_.fabric.fault = "no port works in " + setting + ": " + join(choice_.fabric.left_out, "; ");
        }
        return false;
    }

    void follow_shape() {
        if (shape_.default_route_is_front_end) {
            keep([&](const Rail& rail) { return !has_default_route(rail) && !is_beside_default_route(rail); },
                 "it is on the default route's network, which in this cloud is the front end");
        }
        // An image may name its devices otherwise, and then the list says nothing.
        const auto listed = [&](const RdmaPort* port) { return is_named(*port, shape_.devices); };
        const auto is_listed = [&](const Rail& rail) { return listed(rail.port); };
        if (!std::ranges::any_of(choice_.fit, is_listed) && !std::ranges::any_of(faulty_, listed)) return;
        keep(is_listed, "not one of this shape's RDMA devices");
        basis_ = "this shape's RDMA hardware";
    }

    void keep_best() {
        prefer([](const Rail& rail) { return rail.kind == "infiniband"; }, "InfiniBand comes first");
        if (basis_.empty()) {
            double fastest = 0;
            for (const Rail& rail : choice_.fit) fastest = std::max(fastest, rail.port->gigabits);
            prefer([&](const Rail& rail) { return rail.port->gigabits == fastest || rail.port->gigabits == 0; },
                   fmt::format("slower than the {:g} Gb/s of the fastest port", fastest));
            prefer([&](const Rail& rail) { return !has_default_route(rail); },
                   "it carries the default route, so it is the front end");
            if (std::ranges::any_of(choice_.fit, [&](const Rail& rail) { return is_shared(rail); })) {
                keep([&](const Rail& rail) { return is_shared(rail) || may_be_routed(rail); },
                     "the step's other nodes are not in its subnet");
            }
        }
        for (const std::string& kind : kinds) {
            if (prefer([&](const Rail& rail) { return rail.kind == kind; }, "a job uses one fabric: " + kind)) break;
        }
        prefer([](const Rail& rail) { return rail.gid != nullptr && rail.gid->roce_version == 2; },
               "RoCE v1 cannot reach the other ports' v2");
    }

    // A settings file speaks for every node and job, so there the kind binds only MPI steps on several nodes.
    void report_missing(const std::string& kind) {
        const Strings& left_out = choice_.fabric.left_out;
        const std::string origin = settings_.origin(Key::fabric);
        choice_.fabric.fault = fmt::format("the fabric is set to {} ({}), but this node has no such port that works{}",
                                           kind, origin, left_out.empty() ? "" : " (" + join(left_out, "; ") + ")");
        if (matches("*:[0-9]*", origin)) return;
        throw UsageError(fmt::format("{}. Use --fabric {}, or leave it out", choice_.fabric.fault,
                                     choice_.working.empty() ? "tcp" : choice_.working[0].kind));
    }

    static ChosenPort as_chosen(const Rail& rail) {
        const RdmaPort& port = *rail.port;
        ChosenPort chosen{.device = port.device,
                          .port = port.number,
                          .netdev = rail.netdev,
                          .gigabits = port.gigabits,
                          .pkeys = port.pkeys,
                          .reason = "active"};
        if (port.gigabits > 0) chosen.reason += fmt::format(" at {:g} Gb/s", port.gigabits);
        if (!port.driver.empty()) chosen.reason += ", driver " + port.driver;
        if (rail.kind == "iwarp") chosen.gid_index = 0;
        if (rail.gid == nullptr) return chosen;
        chosen.gid_index = rail.gid->index;
        chosen.gid = rail.gid->address.text();
        chosen.roce_version = std::max(rail.gid->roce_version, 1);
        chosen.reason += fmt::format("; GID {} is RoCE v{} for {}{}", rail.gid->index, chosen.roce_version, chosen.gid,
                                     rail.netdev.empty() ? "" : " on " + rail.netdev);
        return chosen;
    }

    PortChoice finish() {
        Fabric& fabric = choice_.fabric;
        const TcpChoice tcp = choose_tcp(network_, shape_, settings_, shared_subnets_);
        fabric.tcp_interfaces = tcp.interfaces;
        if (choice_.fit.empty()) fabric.subnets = tcp.subnets;
        std::ranges::transform(choice_.fit, std::back_inserter(fabric.ports), as_chosen);
        for (const Rail& rail : choice_.fit) {
            std::ranges::copy_if(rail.subnets, std::back_inserter(fabric.subnets),
                                 [&](auto& subnet) { return !has_item(fabric.subnets, subnet); });
        }
        if (!choice_.fit.empty()) {
            fabric.kind = choice_.fit[0].kind;
            fabric.reason = !basis_.empty()           ? basis_
                            : fabric.left_out.empty() ? "the node has no other RDMA port"
                                                      : "the best of the node's RDMA ports";
        } else if (settings_.is(Key::fabric, "tcp")) {
            fabric.reason = "the fabric is set to tcp (" + settings_.origin(Key::fabric) + ")";
        } else {
            fabric.rdma_down = std::ranges::any_of(faulty_, [&](const RdmaPort* port) {
                return shape_.devices.empty() || is_named(*port, shape_.devices);
            });
            fabric.reason = network_.ports.empty() ? "the node has no RDMA device" : "no RDMA port is fit for MPI";
        }
        if (const auto doubt = std::ranges::find_if(choice_.fit, &Rail::in_doubt); doubt != choice_.fit.end()) {
            choice_.notices.push_back(fmt::format(
                "{} has addresses in {}; using the first. If the fabric is another, set `subnet` in hpcrun.toml",
                doubt->port->name(), join(doubt->subnets, " and ")));
        }
        return std::move(choice_);
    }

    const Network& network_;
    const CloudShape& shape_;
    const Settings& settings_;
    const Strings devices_;
    const std::optional<Subnet> subnet_;
    const Strings shared_subnets_;
    std::vector<const RdmaPort*> faulty_;
    std::string basis_;  // what named the ports, if anything did
    PortChoice choice_;
};

}  // namespace

PortChoice choose_ports(const Network& network, const CloudShape& shape, const Settings& settings,
                        const std::string& shared_subnets) {
    return Chooser(network, shape, settings, shared_subnets).choose();
}

Strings names_of(const Rails& rails) {
    Strings names;
    for (const Rail& rail : rails) names.push_back(rail.port->name());
    return names;
}

std::string describe(const Fabric& fabric) {
    constexpr std::size_t most_named = 4;
    Strings parts = fabric.ports.empty() ? fabric.tcp_interfaces : Strings();
    for (const ChosenPort& port : fabric.ports) {
        parts.push_back(fmt::format("{}:{}", port.device, port.port) +
                        (port.gid.empty() ? "" : fmt::format(" (GID {})", port.gid_index.value_or(0))));
    }
    if (parts.size() > most_named) parts = {fmt::format("{} and {} more", parts[0], parts.size() - 1)};
    return printable(trim(fabric.kind + " " + join(parts, ", ")));
}

}  // namespace hpcrun
