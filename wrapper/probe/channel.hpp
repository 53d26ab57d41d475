// The probe's control connections: lines of text over a socket.
#pragma once

#include "common/process.hpp"

namespace hpcrun {

// The run's secret. Its name starts with OMPI_ because Open MPI forwards only such variables unasked.
inline constexpr const char* probe_token_variable = "OMPI_HPCRUN_PROBE_TOKEN";
constexpr std::size_t longest_probe_line = 1 << 18;

// False if the other end is gone.
bool send_line(int socket, const std::string& line);

// Takes nothing past the line's end, so that a child can go on reading. Nothing at the deadline, at the end of the
// stream, or past longest_probe_line.
std::optional<std::string> receive_line(int socket, Clock::time_point deadline = Clock::time_point::max());

// What follows `word` and a blank, if `line` starts so.
std::optional<std::string> after_word(std::string_view line, std::string_view word);

std::string to_hex(std::string_view bytes);
std::string from_hex(std::string_view hex);

// 128 random bits, as text.
std::string random_token();

// On 127.0.0.1, or on every address. Throws Error.
FileDescriptor listen_on_free_port(bool loopback_only);
int port_of(int socket);

// This machine's name and its IPv4 addresses and global IPv6 ones, loopback last.
Strings own_addresses();

// Not open if `host` cannot be reached in time.
FileDescriptor connect_to(const std::string& host, const std::string& port, Seconds patience);

}  // namespace hpcrun
