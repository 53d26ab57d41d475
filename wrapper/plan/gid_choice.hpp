// Which of a RoCE port's addresses is the fabric's.
#pragma once

#include "node/network.hpp"

namespace hpcrun {

struct GidChoice {
    const Gid* gid = nullptr;  // none if the port has no address to use
    bool in_doubt = false;     // nothing speaks against an address in another subnet
    Strings subnets;           // of the addresses that only the other nodes can rule out, the likeliest first
};

struct GidRules {
    std::optional<Subnet> subnet;  // the site's: no address outside it counts
    Strings netdevs;               // the site's: if the port has an address on one of them, no other counts
    bool takes_link_local = false;
    Strings shared_subnets;  // those that all the step's nodes have
};

GidChoice choose_gid(const RdmaPort& port, const Network& network, const GidRules& rules);

// The entry that UCX takes when it is given no index.
const Gid* default_gid_of_ucx(const RdmaPort& port);

// The subnet that `gid` lies in, by its interface's routes; IPv6 networks are /64 unless a route says otherwise.
std::optional<Subnet> subnet_of_gid(const Gid& gid, const Network& network);

}  // namespace hpcrun
