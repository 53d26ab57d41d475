#include "placement/placement_json.hpp"

#include <nlohmann/json.hpp>

namespace hpcrun {
namespace {

using Json = nlohmann::ordered_json;

Json or_null(const std::string& text) {
    return text.empty() ? Json() : Json(text);
}

Json host_entries(const std::vector<HostsWith>& entries, const char* value_name) {
    Json list = Json::array();
    for (const HostsWith& entry : entries) list.push_back({{value_name, entry.value}, {"hosts", entry.hosts}});
    return list;
}

Json evidence_json(const Evidence& evidence) {
    return {{"what", evidence.what},
            {"decisive", evidence.decisive},
            {"values", host_entries(evidence.values, "value")},
            {"missing", evidence.missing}};
}

Json node_json(const NodeFacts& node) {
    return {{"host", node.host},
            {"answered", node.answered},
            {"kind", or_null(node.kind)},
            {"fabric", or_null(node.fabric)},
            {"cloud", or_null(node.cloud.provider)},
            {"shape", or_null(node.cloud.shape)},
            {"problems", node.problems}};
}

}  // namespace

std::string placement_json(const Placement& placement, const std::vector<NodeFacts>& nodes, bool refused) {
    Json evidence = Json::array();
    for (const Evidence& entry : placement.evidence) evidence.push_back(evidence_json(entry));
    Json described = Json::array();
    for (const NodeFacts& node : nodes) described.push_back(node_json(node));
    const Json document{{"placement",
                         {{"verdict", verdict_name(placement.verdict)},
                          {"groups", placement.groups},
                          {"reason", placement.reason},
                          {"refused", refused},
                          {"hops", placement.hops ? Json(*placement.hops) : Json()},
                          {"odd", placement.odd},
                          {"unplaced", placement.unplaced},
                          {"silent", placement.silent},
                          {"evidence", std::move(evidence)},
                          {"missing_evidence", host_entries(placement.notes, "why")},
                          {"slow_links", host_entries(placement.slow_links, "what")},
                          {"advice", placement.advice},
                          {"switch_order", placement.order_helps ? Json(placement.switch_order) : Json()}}},
                        {"ready", placement.problems.empty() && placement.silent.empty()},
                        {"nodes", std::move(described)}};
    return document.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace hpcrun
