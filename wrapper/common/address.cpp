#include "common/address.hpp"

#include <arpa/inet.h>

#include <algorithm>

#include "common/text.hpp"

namespace hpcrun {

bool Address::is_ipv4() const {
    return std::all_of(bytes.begin(), bytes.begin() + 10, [](auto byte) { return byte == 0; }) && bytes[10] == 0xff &&
           bytes[11] == 0xff;
}

bool Address::is_link_local() const {
    return is_ipv4() ? bytes[12] == 169 && bytes[13] == 254 : bytes[0] == 0xfe && (bytes[1] & 0xc0) == 0x80;
}

std::string Address::text() const {
    std::array<char, INET6_ADDRSTRLEN> buffer{};
    inet_ntop(is_ipv4() ? AF_INET : AF_INET6, &bytes[is_ipv4() ? 12 : 0], buffer.data(), buffer.size());
    return buffer.data();
}

bool Subnet::contains(const Address& address) const {
    return address.is_ipv4() == base.is_ipv4() && subnet_of(address, bits).base == base;
}

std::string Subnet::text() const {
    return base.text() + "/" + std::to_string(bits - (base.is_ipv4() ? ipv4_bits : 0));
}

Subnet subnet_of(Address address, int bits) {
    int left = bits;
    for (std::uint8_t& byte : address.bytes) {
        byte &= 0xff00 >> std::clamp(left, 0, 8);
        left -= 8;
    }
    return {address, bits};
}

std::optional<Address> parse_address(std::string_view text) {
    const std::string spelled = (text.find(':') == std::string_view::npos ? "::ffff:" : "") + std::string(trim(text));
    Address address;
    if (inet_pton(AF_INET6, spelled.c_str(), address.bytes.data()) != 1) return std::nullopt;
    return address;
}

std::optional<Subnet> parse_subnet(std::string_view text) {
    const Strings parts = split(text, "/");
    if (parts.size() != 2) return std::nullopt;
    const auto address = parse_address(parts[0]);
    const auto length = parse_number<std::uint8_t>(parts[1]);
    if (!address || !length) return std::nullopt;
    const int bits = *length + (address->is_ipv4() ? Subnet::ipv4_bits : 0);
    return bits <= 128 ? std::optional(subnet_of(*address, bits)) : std::nullopt;
}

}  // namespace hpcrun
