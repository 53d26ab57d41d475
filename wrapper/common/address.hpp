// IP addresses and subnets. IPv4 is held in its IPv6-mapped form, as a GID table holds it.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace hpcrun {

struct Address {
    std::array<std::uint8_t, 16> bytes{};

    auto operator<=>(const Address&) const = default;  // NOLINT(modernize-use-nullptr): no pointer is compared
    bool is_ipv4() const;
    bool is_link_local() const;
    std::string text() const;
};

struct Subnet {
    Address base;
    int bits = 0;  // of all 128, so an IPv4 /24 has 120

    auto operator<=>(const Subnet&) const = default;  // NOLINT(modernize-use-nullptr): no pointer is compared
    bool contains(const Address& address) const;
    bool is_everything() const { return bits == (base.is_ipv4() ? ipv4_bits : 0); }
    std::string text() const;

    static constexpr int ipv4_bits = 96;
};

Subnet subnet_of(Address address, int bits);

std::optional<Address> parse_address(std::string_view text);
std::optional<Subnet> parse_subnet(std::string_view text);

}  // namespace hpcrun
