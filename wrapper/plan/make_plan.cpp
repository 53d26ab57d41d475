#include "plan/make_plan.hpp"

#include <algorithm>

#include "plan/user_mistakes.hpp"

namespace hpcrun {
namespace {

Strings hardware_of(const PlanInputs& inputs) {
    Strings hardware;
    for (const RdmaPort& port : inputs.network.ports) {
        if (port.state == "DOWN") continue;
        hardware.push_back(driver_of(port));
        if (!kind_of(port).empty()) hardware.emplace_back("rdma");
    }
    for (const Gpu& gpu : inputs.topology.gpus) hardware.insert(hardware.end(), {"gpu", gpu.vendor});
    const std::string gpu = inputs.cookbook.shape_for(inputs.situation).gpu;
    if (!gpu.empty()) hardware.insert(hardware.end(), {"gpu", gpu});
    return hardware;
}

void add_facts(PlanInputs& inputs, const Pinning& pinning) {
    const Request& request = inputs.request;
    auto& facts = inputs.situation.facts;
    inputs.situation.version = request.mpi.version;
    facts["mpi"] = {request.mpi.is_mpi() ? family_name(request.mpi.family) : "unknown"};
    facts["device"] = {request.mpi.device};
    facts["program"] = {request.mpi.program.filename()};
    facts["fabric"] = {inputs.ports.fabric.kind};
    facts["hardware"] = hardware_of(inputs);
    facts["nodes"] = {std::to_string(request.nodes)};
    facts["ports"] = {std::to_string(inputs.ports.fit.size())};
    facts["queue-pairs"] = {std::to_string(1.0 * request.pin.ranks * request.pin.ranks * (request.nodes - 1))};
    facts["given"] = inputs.user.names(false);
    facts["excluding"] = inputs.user.names(true);
    for (const Rail& rail : inputs.ports.fit) {
        facts["driver"].push_back(driver_of(*rail.port));
        facts["pci"].push_back(rail.port->pci_id);
    }
    facts["launcher"] = {request.under_srun ? "srun" : "mpirun"};
    if (inputs.settings.is(Key::fabric, "tcp")) facts["step"].emplace_back("tcp-chosen");
    if (pinning.oversubscribed) facts["step"].emplace_back("oversubscribed");
    if (request.pin.mode != PinMode::off && request.pin.user_binding.empty())
        facts["step"].emplace_back("hpcrun-binds");
}

// The rails that the user's own choice of devices, GID or subnet for UCX leaves.
Rails rails_left_by_user(const PlanInputs& inputs) {
    const Strings devices = inputs.user.included("UCX_NET_DEVICES");
    const auto index = parse_number<int>(inputs.user.value("UCX_IB_GID_INDEX"));
    const Strings subnets = inputs.user.included("UCX_IB_ROCE_SUBNETS");
    const auto is_wanted = [&](const Gid& gid) {
        return index ? gid.index == *index : std::ranges::any_of(subnets, [&](const std::string& text) {
            const auto subnet = parse_subnet(text);
            return subnet && subnet->contains(gid.address);
        });
    };
    Rails rails;
    const auto add = [&](const Rails& from, const auto& test) {
        if (rails.empty()) std::ranges::copy_if(from, std::back_inserter(rails), test);
    };
    add(inputs.ports.working, [&](const Rail& rail) { return has_item(devices, rail.port->name()); });
    const auto has_wanted_gid = [&](const Rail& rail) { return std::ranges::any_of(rail.port->gids, is_wanted); };
    add(inputs.ports.fit, has_wanted_gid);
    if (!subnets.empty()) add(inputs.ports.working, has_wanted_gid);
    return rails.empty() ? inputs.ports.fit : rails;
}

// Variables that differ between ranks move to them. The node keeps a value only if every rank has one too.
void distribute(Plan& plan, const std::vector<const Variables*>& of_ranks) {
    std::erase_if(plan.env, [&](const auto& entry) {
        return std::ranges::any_of(of_ranks, [&](const Variables* env) { return !env->contains(entry.first); });
    });
    for (const auto& [name, first] : *of_ranks[0]) {
        const auto agrees = [&, &name = name, &first = first](const Variables* env) {
            return env->contains(name) && env->at(name).value == first.value;
        };
        if (std::ranges::all_of(of_ranks, agrees)) plan.env[name] = first;
    }
    for (std::size_t rank = 0; rank < of_ranks.size(); ++rank) {
        for (const auto& [name, variable] : *of_ranks[rank]) {
            if (plan.env.contains(name) && plan.env.at(name).value == variable.value) continue;
            plan.ranks[rank].env[name] = {variable.value, "for the ports nearest this rank"};
        }
    }
}

class PlanMaker {
  public:
    explicit PlanMaker(PlanInputs inputs) : inputs_(std::move(inputs)), request_(inputs_.request) {
        base_.fabric = inputs_.ports.fabric;
        base_.pinning = plan_pinning(inputs_.topology, request_.pin, request_.environment);
        base_.notices = base_.pinning.notices;
        for (const RankPinning& pinned : base_.pinning.ranks) {
            RankPlan& rank = base_.ranks.emplace_back(RankPlan{pinned.cpus});
            for (const auto& [name, value] : pinned.env) rank.env[name] = {value, "follows this rank's CPUs"};
        }
        for (const Rail& rail : inputs_.ports.fit) {
            CpuSet near = cpus_near(*rail.port, inputs_.topology);
            if (!near.empty()) base_.port_cpus[rail.port->name()] = std::move(near);
        }
        add_facts(inputs_, base_.pinning);
    }

    Plan make() {
        if (request_.mpi.family == MpiFamily::vendor) return base_;
        if (request_.nodes < 2) return plan_with({});
        const PortChoice& ports = inputs_.ports;
        base_.notices.insert(base_.notices.end(), ports.notices.begin(), ports.notices.end());
        if (!ports.fabric.fault.empty() && !chose_tcp()) {
            stop_mpi(base_, ports.fabric.fault + tcp_way_out);
        } else if (ports.fabric.rdma_down && request_.mpi.is_mpi() && !chose_tcp()) {
            base_.notices.push_back("using TCP, as no RDMA port works: " + join(ports.fabric.left_out, "; "));
        }
        if (ports.fit.empty()) return plan_with({.via = {"tcp"}});
        if (request_.mpi.is_mpi()) return plan_with_best_transport();
        const bool keeps_ucx_on_tcp = !inputs_.user.objection_to({.via = {"ucx"}}, MpiFamily::unknown).empty();
        return plan_with({.via = {keeps_ucx_on_tcp ? "tcp" : "unknown"}});
    }

  private:
    bool chose_tcp() const { return inputs_.settings.is(Key::fabric, "tcp") || inputs_.user.chose_tcp(request_.mpi); }

    void stop_mpi(Plan& plan, const std::string& why) const {
        if (!request_.mpi.is_mpi()) {
            plan.notices.push_back(why);
        } else if (plan.stop.empty()) {
            plan.stop = why;
        }
    }

    // Naming a component that the build lacks is fatal in Open MPI.
    std::string missing_component(const Recipe& transport) const {
        const auto& built = request_.mpi.components;
        for (const std::string framework : {"pml", "mtl", "btl"}) {
            for (const std::string& name : split(value_of(transport.set, "OMPI_MCA_" + framework), ",")) {
                if (built && !built->contains(framework + "_" + name)) return framework + "_" + name;
            }
        }
        return "";
    }

    Plan plan_with_best_transport() {
        std::string objection;
        Strings causes;
        std::optional<Plan> failed;
        std::vector<const Recipe*> transports;
        for (const Recipe& transport : inputs_.cookbook.transports) {
            if (transport.when.holds(inputs_.situation)) transports.push_back(&transport);
        }
        for (const Recipe* transport : transports) {
            if (const std::string name = inputs_.user.objection_to(*transport, request_.mpi.family); !name.empty()) {
                if (objection.empty()) objection = name;
                continue;
            }
            if (!objection.empty() && !inputs_.user.asks_for(*transport)) continue;
            if (const std::string component = missing_component(*transport); !component.empty()) {
                causes.push_back("it was built without " + component);
                continue;
            }
            Plan plan = plan_with(*transport);
            plan.expects_rdma = true;
            const LibraryAnswer answer = plan.stop.empty() ? inputs_.verify(plan) : LibraryAnswer();
            if (answer.result == LibraryAnswer::fails) {
                causes.push_back(answer.cause);
                if (!failed) failed = std::move(plan);
            } else if (answer.result == LibraryAnswer::works || !failed) {
                // Once one library has failed on these ports, only one that is seen to work may take its place.
                if (failed) plan.notices.push_back(causes.back() + "; using " + join(plan.via, ", ") + " instead");
                return plan;
            }
        }
        if (!objection.empty() && !failed) return plan_for_users_transport(objection);
        Plan plan = failed ? std::move(*failed) : plan_with({.via = {"own"}});
        if (causes.empty()) causes.emplace_back("this build has no transport for it");
        stop_mpi(plan, describe(request_.mpi) + " cannot use " + describe(plan.fabric) + ": " + join(causes, "; ") +
                           tcp_way_out);
        return plan;
    }

    Plan plan_for_users_transport(const std::string& variable) {
        const bool is_tcp = inputs_.user.means_tcp(variable);
        Plan plan = plan_with({.via = {is_tcp ? "tcp" : "own"}});
        plan.notices.push_back(inputs_.user.quote(variable) + " stands, so MPI " + (is_tcp ? "will" : "may") +
                               " not use " + describe(plan.fabric) + ". Unset it to let hpcrun choose");
        return plan;
    }

    void report_mistakes(Plan& plan, const Cooked& cooked, const Rails& rails) const {
        for (const Mistake& mistake : find_mistakes(inputs_, cooked, rails)) {
            // Told to use TCP, only an MPI that always goes through UCX still reads UCX's variables.
            if (mistake.variable.starts_with("UCX_") && request_.mpi.device != "ch4:ucx" &&
                plan.via == Strings{"tcp"} && chose_tcp())
                continue;
            mistake.breaks_mpi ? stop_mpi(plan, mistake.text) : plan.notices.push_back(mistake.text);
        }
    }

    std::vector<const Recipe*> recipes_for(const Recipe& transport) {
        inputs_.situation.facts["via"] = transport.via;
        inputs_.situation.facts["provider"] = {transport.provider};
        std::vector<const Recipe*> recipes{&transport};
        for (const Recipe& recipe : inputs_.cookbook.recipes) {
            if (recipe.when.holds(inputs_.situation)) recipes.push_back(&recipe);
        }
        return recipes;
    }

    Plan plan_with(const Recipe& transport) {
        Plan plan = base_;
        plan.via = transport.via;
        plan.provider = transport.provider;
        const std::vector<const Recipe*> recipes = recipes_for(transport);
        const bool may_use_ucx = std::ranges::any_of(plan.via, [](auto& via) {
            return has_item({"ucx", "own", "unknown"}, via);
        });
        const bool users_devices = may_use_ucx && inputs_.user.has("UCX_NET_DEVICES");
        const Rails rails = may_use_ucx                  ? rails_left_by_user(inputs_)
                            : plan.via == Strings{"tcp"} ? Rails()
                                                         : inputs_.ports.fit;
        const bool routed = inputs_.settings.on(Key::routed_rails) ||
                            inputs_.cookbook.shape_for(inputs_.situation).routed_rails ||
                            reach_each_other(rails, inputs_.network);
        const auto settle = [&](const Rails& some) {
            return settle_gids(some, inputs_.network, inputs_.ucx_can_filter_subnets);
        };

        const Cooked common = apply_recipes(
            inputs_, recipes, users_devices ? gids_for_users_devices(rails) : settle(common_rails(rails, routed)));
        plan.env = common.env;
        plan.launcher_flags = common.flags;
        plan.notices.insert(plan.notices.end(), common.notices.begin(), common.notices.end());
        report_mistakes(plan, common, rails);
        if (rails.size() < 2 || !routed || users_devices || !plan.pinning.pinned || request_.same_rails_for_all)
            return plan;

        std::map<Strings, Variables> by_rails;
        std::vector<const Variables*> of_ranks;
        for (const Rails& near : nearest_rails(rails, inputs_.topology, plan.pinning.ranks)) {
            const auto [entry, is_new] = by_rails.try_emplace(names_of(near));
            if (is_new) entry->second = apply_recipes(inputs_, recipes, settle(near)).env;
            of_ranks.push_back(&entry->second);
        }
        distribute(plan, of_ranks);
        return plan;
    }

    // An index is added to the user's devices only where UCX alone would take the wrong address on each of them.
    GidSetting gids_for_users_devices(const Rails& rails) const {
        const bool all_known = rails.size() == inputs_.user.included("UCX_NET_DEVICES").size() &&
                               has_item(inputs_.user.included("UCX_NET_DEVICES"), rails[0].port->name());
        return {rails, all_known && !ucx_finds_gids_itself(rails) ? common_gid_index(rails) : std::nullopt};
    }

    PlanInputs inputs_;
    const Request& request_;
    Plan base_;
};

}  // namespace

Plan make_plan(PlanInputs inputs) {
    return PlanMaker(std::move(inputs)).make();
}

}  // namespace hpcrun
