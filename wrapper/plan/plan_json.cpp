#include <nlohmann/json.hpp>

#include "plan/plan_formats.hpp"

namespace hpcrun {
namespace {

using Json = nlohmann::ordered_json;

Json column(const Variables& variables, std::string Variable::*field) {
    Json object = Json::object();
    for (const auto& [name, variable] : variables) object[name] = variable.*field;
    return object;
}

Json text_or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json port_as_json(const ChosenPort& port) {
    return {{"device", port.device},
            {"port", port.port},
            {"gid_index", port.gid_index ? Json(*port.gid_index) : Json()},
            {"gid", text_or_null(port.gid)},
            {"netdev", text_or_null(port.netdev)},
            {"gigabits", port.gigabits > 0 ? Json(port.gigabits) : Json()},
            {"reason", port.reason}};
}

}  // namespace

std::string plan_as_json(const Plan& plan, const Request& request) {
    Json ports = Json::array(), ranks = Json::array();
    for (const ChosenPort& port : plan.fabric.ports) ports.push_back(port_as_json(port));
    for (const RankPlan& rank : plan.ranks) {
        ranks.push_back({{"local_rank", ranks.size()},
                         {"cpus", format_cpu_list(rank.cpus)},
                         {"env", column(rank.env, &Variable::value)}});
    }
    const Json document{
        {"nodes", request.nodes},
        {"mpi", request.mpi.is_mpi() ? Json(describe(request.mpi)) : Json()},
        {"fabric",
         {{"kind", plan.fabric.kind},
          {"ports", ports},
          {"tcp_interfaces", plan.fabric.tcp_interfaces},
          {"reason", plan.fabric.reason},
          {"left_out", plan.fabric.left_out}}},
        {"env", column(plan.env, &Variable::value)},
        {"reasons", column(plan.env, &Variable::reason)},
        {"pinning", {{"pinned", plan.pinning.pinned}, {"reason", plan.pinning.reason}}},
        {"ranks", ranks},
        {"notices", plan.notices},
        {"stop", text_or_null(plan.stop)},
    };
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace hpcrun
