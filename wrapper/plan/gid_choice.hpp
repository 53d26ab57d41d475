// Which of a RoCE port's addresses is the fabric's.
#pragma once

#include "node/network.hpp"

namespace hpcrun {

struct GidChoice {
    const Gid* gid = nullptr;    // none if the port has no address to use
    const Gid* rival = nullptr;  // one in another subnet that nothing on this node speaks against
};

// Only addresses in `subnet` count, if it is given. Link-local ones count only as a `last_resort`.
GidChoice choose_gid(const RdmaPort& port, const Network& network, const std::optional<Subnet>& subnet,
                     bool last_resort);

// The entry that UCX takes when it is given no index.
const Gid* default_gid_of_ucx(const RdmaPort& port);

// The subnet that `gid` lies in, by its interface's routes; IPv6 networks are /64 unless a route says otherwise.
std::optional<Subnet> subnet_of_gid(const Gid& gid, const Network& network);

}  // namespace hpcrun
