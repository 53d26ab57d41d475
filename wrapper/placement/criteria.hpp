// The properties in which nodes can differ, what a difference means, and which of them prove a shared place.
#pragma once

#include "placement/node_facts.hpp"
#include "placement/switch_map.hpp"

namespace hpcrun {

enum class Effect { detail, far, split };  // of a difference

struct Criterion {
    std::string key;    // "azure.placement_group", "slurm.group", or a property of the node, such as "fabric"
    std::string label;  // "Azure placement group"
    Effect effect = Effect::detail;
    std::string advice;  // what to change when nodes differ in it
    Strings values;      // one for each node; empty where it is not known

    bool differs() const;
    bool known_everywhere() const;
    bool known_anywhere() const;
    bool is_slurm_place() const { return key.starts_with("slurm."); }
    bool is_cloud_place() const { return key.find('.') != std::string::npos && !is_slurm_place(); }
};

// Those that are known of at least one node, the widest first.
std::vector<Criterion> criteria_of(const std::vector<NodeFacts>& nodes, const SwitchMap& switches);

// The criterion that proves that all nodes share a place, given that none differs in a way that matters.
// Null if there is none.
const Criterion* proof_of_sharing(const std::vector<Criterion>& criteria, const std::vector<NodeFacts>& nodes);

// The criteria that would place the nodes on their cloud, or on premises, as far as any node has them.
std::vector<const Criterion*> locating_criteria(const std::vector<Criterion>& criteria);

}  // namespace hpcrun
