#include "node/cloud_documents.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/error.hpp"

namespace hpcrun {
namespace {

constexpr std::size_t longest_value = 512;

std::vector<CloudDocument> all_documents() {
    const std::string gcp = "/computeMetadata/v1/instance/";
    const std::string aws = "/latest/meta-data/";
    return {
        {"azure",
         "/metadata/instance/compute?api-version=2021-03-01",
         {{"/vmSize", "shape"},
          {"/subscriptionId", "subscription"},
          {"/resourceGroupName", "resource_group"},
          {"/vmScaleSetName", "scale_set"},
          {"/placementGroupId", "placement_group"},
          {"/zone", "zone"},
          {"/virtualMachineScaleSet/id", "flexible_set"}}},
        {"oci",
         "/opc/v2/instance/",
         {{"/shape", "shape"}, {"/availabilityDomain", "zone"}, {"/instancePoolId", "pool"}}},
        {"oci",
         "/opc/v2/host/",
         {{"/rdmaTopologyData/customerHPCIslandId", "island"},
          {"/rdmaTopologyData/customerNetworkBlock", "block"},
          {"/rdmaTopologyData/customerLocalBlock", "sub_block"},
          {"/networkBlockId", "host_block"},
          {"/rackId", "rack"}},
         true},
        {"gcp", gcp + "machine-type", {{"", "shape"}}},
        {"gcp", gcp + "zone", {{"", "zone"}}},
        {"gcp",
         gcp + "attributes/physical_host_topology",
         {{"/cluster", "cluster"}, {"/block", "block"}, {"/subBlock", "sub_block"}},
         true},
        {"gcp", gcp + "attributes/physical_host", {{"", "host_path"}}, true},
        {"aws", aws + "instance-type", {{"", "shape"}}},
        {"aws", aws + "placement/availability-zone-id", {{"", "zone"}}},
        {"aws", aws + "placement/group-name", {{"", "placement_group"}}, true},
        {"aws", aws + "placement/partition-number", {{"", "partition"}}, true},
    };
}

bool is_missing(const std::string& value) {
    const std::string word = to_lower(value);
    return word.empty() || word == "(null)" || word == "null" || word == "none";
}

// An error page served with status 200 is the same on every node, and must not pass for a shared group.
std::string checked_name(std::string_view text) {
    std::string name(trim(text));
    if (name.size() > longest_value || printable(name) != name || name.find_first_of("<>{}\"") != std::string::npos) {
        throw Error(in_quotes(name) + " is not a name");
    }
    return name;
}

// ".../subscriptions/S/resourceGroups/G/providers/Microsoft.Compute/virtualMachineScaleSets/NAME"
void add_flexible_set(const std::string& id, CloudFacts& cloud) {
    const Strings parts = split(id, "/");
    if (parts.size() != 8) return;
    cloud.place["subscription"] = parts[1];
    cloud.place["resource_group"] = parts[3];
    cloud.place["scale_set"] = parts[7];
}

// "/CLUSTER/BLOCK/HOST", widest first.
void add_host_path(const std::string& path, CloudFacts& cloud) {
    const Strings parts = split(path, "/");
    if (!path.starts_with('/') || parts.size() < 3) throw Error(in_quotes(path) + " is not /CLUSTER/BLOCK/HOST");
    if (!is_missing(parts[0])) cloud.place["host_cluster"] = parts[0];
    if (!is_missing(parts[1])) cloud.place["host_block"] = parts[1];
}

void add_fact(const std::string& fact, std::string value, CloudFacts& cloud) {
    if (is_missing(value)) return;
    if (fact == "host_path") return add_host_path(value, cloud);
    if (cloud.provider == "gcp" && (fact == "shape" || fact == "zone")) value.erase(0, value.rfind('/') + 1);
    if (fact == "shape" || fact == "zone") {
        if (value.empty() || value.find(' ') != std::string::npos) throw Error(in_quotes(value) + " is no " + fact);
    }
    // Azure's names ignore letter case, and its service does not keep to one.
    if (cloud.provider == "azure" && fact != "shape") value = to_lower(value);
    if (fact == "flexible_set") add_flexible_set(value, cloud);
    (fact == "shape" ? cloud.shape : cloud.place[fact]) = std::move(value);
}

std::string read_json(const CloudDocument& document, std::string_view body, CloudFacts& cloud) {
    using nlohmann::json;
    const json parsed = json::parse(body, nullptr, false);
    if (!parsed.is_object()) throw Error("it is not a JSON object");
    json kept = json::object();
    for (const auto& [where, fact] : document.fields) {
        const json::json_pointer pointer(where);
        if (!parsed.contains(pointer) || parsed[pointer].is_null()) continue;
        if (!parsed[pointer].is_string()) throw Error(where.substr(1) + " is not text");
        const std::string value = checked_name(parsed[pointer].get_ref<const std::string&>());
        add_fact(fact, value, cloud);
        kept[pointer] = value;
    }
    return kept.dump();
}

}  // namespace

std::vector<CloudDocument> cloud_documents(const std::string& provider) {
    std::vector<CloudDocument> documents = all_documents();
    std::erase_if(documents, [&](const CloudDocument& document) { return document.provider != provider; });
    return documents;
}

std::string read_document(const CloudDocument& document, std::string_view body, CloudFacts& cloud) {
    body = without_byte_order_mark(body);
    // Nothing of a malformed document counts.
    CloudFacts updated = cloud;
    std::string kept;
    if (const auto& [pointer, fact] = document.fields[0]; pointer.empty()) {
        kept = checked_name(body);
        add_fact(fact, kept, updated);
    } else {
        kept = read_json(document, body, updated);
    }
    cloud = std::move(updated);
    return kept;
}

}  // namespace hpcrun
