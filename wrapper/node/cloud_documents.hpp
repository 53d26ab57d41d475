// The documents that each cloud's metadata service offers, and what we take from them.
#pragma once

#include "node/cloud.hpp"

namespace hpcrun {

constexpr std::size_t metadata_size_limit = 1 << 20;

struct CloudDocument {
    std::string provider;
    std::string url;  // the path and query
    // The fact that each JSON pointer gives. A plain-text document has one field, with an empty pointer.
    std::vector<std::pair<std::string, std::string>> fields;
    bool optional = false;  // many machines have none, so its absence is worth no note

    std::string path() const { return url.substr(0, url.find('?')); }
};

std::vector<CloudDocument> cloud_documents(const std::string& provider);

// Adds the facts in `body` to `cloud`, and returns the document cut down to them. Throws Error if it is malformed.
std::string read_document(const CloudDocument& document, std::string_view body, CloudFacts& cloud);

}  // namespace hpcrun
