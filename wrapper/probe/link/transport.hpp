// Tagged messages to one peer. Each link program is built with one implementation.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

namespace hpcrun {

constexpr int most_pending_messages = 16;

// Every member throws Error on failure.
class Transport {
  public:
    virtual ~Transport() = default;

    virtual std::string address() = 0;
    virtual void connect(const std::string& peer_address) = 0;

    // `bytes` must lie in the transport's memory, and stay untouched while the message is pending.
    virtual void start_send(std::span<char> bytes) = 0;
    virtual void start_receive(std::span<char> bytes) = 0;

    // Whether anything happened.
    virtual bool progress() = 0;
    int pending() const { return pending_; }

  protected:
    int pending_ = 0;
};

// Only messages that carry `tag` are received.
std::unique_ptr<Transport> open_transport(std::span<char> memory, std::uint32_t tag);

}  // namespace hpcrun
