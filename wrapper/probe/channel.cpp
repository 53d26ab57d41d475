#include "probe/channel.hpp"

#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/in.h>
#include <poll.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "common/error.hpp"
#include "common/host_list.hpp"

namespace hpcrun {

bool send_line(int socket, const std::string& line) {
    const std::string text = line + "\n";
    return TEMP_FAILURE_RETRY(send(socket, text.data(), text.size(), MSG_NOSIGNAL)) == std::ssize(text);
}

std::optional<std::string> receive_line(int socket, Clock::time_point deadline) {
    std::string line;
    std::array<char, 4096> chunk;
    while (line.size() <= longest_probe_line) {
        pollfd waiting{socket, POLLIN, 0};
        if (poll(&waiting, 1, milliseconds_until(deadline)) <= 0) {
            if (Clock::now() >= deadline) break;
            continue;
        }
        const ssize_t seen = recv(socket, chunk.data(), chunk.size(), MSG_PEEK);
        if (seen <= 0) break;
        const std::size_t end = std::string_view(chunk.data(), seen).find('\n');
        const ssize_t taken = recv(socket, chunk.data(), end == std::string_view::npos ? seen : end + 1, 0);
        if (taken <= 0) break;
        line.append(chunk.data(), taken);
        if (line.back() == '\n') return line.substr(0, line.size() - 1);
    }
    return std::nullopt;
}

std::optional<std::string> after_word(std::string_view line, std::string_view word) {
    if (!line.starts_with(word) || line.substr(word.size(), 1) != " ") return std::nullopt;
    return std::string(line.substr(word.size() + 1));
}

std::string to_hex(std::string_view bytes) {
    std::string hex;
    for (const unsigned char byte : bytes) hex += fmt::format("{:02x}", byte);
    return hex;
}

std::string from_hex(std::string_view hex) {
    std::string bytes;
    for (; hex.size() >= 2; hex.remove_prefix(2)) {
        bytes += static_cast<char>(parse_number<unsigned>(hex.substr(0, 2), 16).value_or(0));
    }
    return bytes;
}

std::string random_token() {
    std::array<char, 16> bytes{};
    if (getentropy(bytes.data(), bytes.size()) != 0) throw system_failure("cannot make a random token");
    return to_hex({bytes.data(), bytes.size()});
}

FileDescriptor listen_on_free_port(bool loopback_only) {
    constexpr int type = SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK;
    const int both_families = 0;
    FileDescriptor listener(loopback_only ? -1 : socket(AF_INET6, type, 0));
    if (listener) setsockopt(listener.get(), IPPROTO_IPV6, IPV6_V6ONLY, &both_families, sizeof both_families);
    // Many clusters boot with IPv6 switched off.
    if (!listener) listener = FileDescriptor(socket(AF_INET, type, 0));
    const sockaddr_in loopback{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if ((loopback_only && bind(listener.get(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback) != 0) ||
        listen(listener.get(), SOMAXCONN) != 0) {
        throw system_failure("cannot listen for the nodes");
    }
    return listener;
}

int port_of(int socket) {
    sockaddr_in6 address{};  // the port sits in the same place for IPv4
    socklen_t size = sizeof address;
    getsockname(socket, reinterpret_cast<sockaddr*>(&address), &size);
    return ntohs(address.sin6_port);
}

Strings own_addresses() {
    Strings addresses{short_host_name()};
    ifaddrs* first = nullptr;
    if (getifaddrs(&first) != 0) throw system_failure("cannot list the network interfaces");
    const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first, freeifaddrs);
    for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
        std::array<char, NI_MAXHOST> text{};
        if (entry->ifa_addr == nullptr || (entry->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP) continue;
        const socklen_t size = entry->ifa_addr->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
        if (getnameinfo(entry->ifa_addr, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) != 0) continue;
        if (!std::string_view(text.data()).starts_with("fe80:")) addresses.emplace_back(text.data());
    }
    addresses.emplace_back("127.0.0.1");
    return addresses;
}

FileDescriptor connect_to(const std::string& host, const std::string& port, Seconds patience) {
    const addrinfo wanted{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* first = nullptr;
    if (getaddrinfo(host.c_str(), port.c_str(), &wanted, &first) != 0) return FileDescriptor();
    const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
    const timeval limit{.tv_sec = static_cast<time_t>(patience.count())};
    for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
        FileDescriptor connection(socket(entry->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
        setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
        if (connect(connection.get(), entry->ai_addr, entry->ai_addrlen) == 0) return connection;
    }
    return FileDescriptor();
}

}  // namespace hpcrun
