// Which cloud a node is in, by DMI, and what that cloud's metadata says of its shape and place.
#pragma once

#include <map>

#include "common/files.hpp"
#include "config/settings.hpp"

namespace hpcrun {

struct CloudFacts {
    std::string provider;                      // "oci", "azure", "gcp", "aws"; empty on premises
    std::string shape;                         // "BM.Optimized3.36"; empty when not known
    std::map<std::string, std::string> place;  // such as "zone" and "block"; a missing value has no entry
    Strings notes;                             // why some evidence is missing
};

// `root` is "/" or a snapshot. Only for "/", and only when DMI names a cloud, is the metadata service asked;
// its answer is cached on the node. Never throws.
CloudFacts read_cloud(const fs::path& root, const Settings& settings);

// Copies this node's DMI strings, and the metadata fields that read_cloud uses, into a snapshot.
void save_cloud(const fs::path& snapshot, const Settings& settings);

}  // namespace hpcrun
