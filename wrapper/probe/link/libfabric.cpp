#include <rdma/fabric.h>
#include <rdma/fi_cm.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <rdma/fi_tagged.h>

#include <array>
#include <vector>

#include "common/error.hpp"
#include "probe/link/transport.hpp"

namespace hpcrun {
namespace {

constexpr std::size_t completion_queue_size = 1024;

void check(ssize_t status, const char* action) {
    if (status >= 0) return;
    throw Error(std::string("libfabric could not ") + action + ": " + fi_strerror(static_cast<int>(-status)));
}

// Closes a libfabric object.
template <typename Object>
struct Owned {
    Object* object = nullptr;
    Owned() = default;
    Owned(const Owned&) = delete;
    Owned& operator=(const Owned&) = delete;
    ~Owned() {
        if (object != nullptr) fi_close(&object->fid);
    }
};

using Info = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

// The provider and its interface come from the planned FI_* variables, as they would for an MPI.
Info find_provider() {
    const Info hints(fi_allocinfo(), fi_freeinfo);
    hints->caps = FI_TAGGED | FI_REMOTE_COMM;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    fi_info* found = nullptr;
    check(fi_getinfo(FI_VERSION(1, 9), nullptr, nullptr, 0, hints.get(), &found), "find a provider");
    return {found, fi_freeinfo};
}

class LibfabricTransport final : public Transport {
  public:
    LibfabricTransport(std::span<char> memory, std::uint32_t tag) : tag_(tag), info_(find_provider()) {
        check(fi_fabric(info_->fabric_attr, &fabric_.object, nullptr), "open the fabric");
        check(fi_domain(fabric_.object, info_.get(), &domain_.object, nullptr), "open the device");
        fi_cq_attr queue{.size = completion_queue_size, .format = FI_CQ_FORMAT_CONTEXT};
        check(fi_cq_open(domain_.object, &queue, &completions_.object, nullptr), "make a completion queue");
        fi_av_attr table{.type = info_->domain_attr->av_type, .count = 2};
        check(fi_av_open(domain_.object, &table, &addresses_.object, nullptr), "make an address table");
        check(fi_endpoint(domain_.object, info_.get(), &endpoint_.object, nullptr), "make an endpoint");
        check(fi_ep_bind(endpoint_.object, &completions_.object->fid, FI_TRANSMIT | FI_RECV), "bind the queue");
        check(fi_ep_bind(endpoint_.object, &addresses_.object->fid, 0), "bind the address table");
        check(fi_enable(endpoint_.object), "enable the endpoint");
        if ((info_->domain_attr->mr_mode & FI_MR_LOCAL) != 0) register_memory(memory);
        for (fi_context2& context : contexts_) idle_contexts_.push_back(&context);
    }

    std::string address() override {
        std::array<char, 256> name{};
        std::size_t size = name.size();
        check(fi_getname(&endpoint_.object->fid, name.data(), &size), "tell its address");
        return {name.data(), size};
    }

    void connect(const std::string& peer_address) override {
        if (fi_av_insert(addresses_.object, peer_address.data(), 1, &peer_, 0, nullptr) != 1) {
            throw Error("libfabric could not use the other end's address");
        }
    }

    void start_send(std::span<char> bytes) override {
        start([&](void* context) {
            return fi_tsend(endpoint_.object, bytes.data(), bytes.size(), descriptor_, peer_, tag_, context);
        });
    }

    void start_receive(std::span<char> bytes) override {
        start([&](void* context) {
            return fi_trecv(endpoint_.object, bytes.data(), bytes.size(), descriptor_, FI_ADDR_UNSPEC, tag_, 0,
                            context);
        });
    }

    bool progress() override {
        fi_cq_entry done{};
        const ssize_t count = fi_cq_read(completions_.object, &done, 1);
        if (count == -FI_EAGAIN) return false;
        if (fi_cq_err_entry error{}; count == -FI_EAVAIL && fi_cq_readerr(completions_.object, &error, 0) > 0) {
            check(-error.err, "deliver a message");
        }
        check(count, "deliver a message");
        idle_contexts_.push_back(done.op_context);
        --pending_;
        return true;
    }

  private:
    void register_memory(std::span<char> memory) {
        check(fi_mr_reg(domain_.object, memory.data(), memory.size(), FI_SEND | FI_RECV, 0, 0, 0, &region_.object,
                        nullptr),
              "register memory");
        if ((info_->domain_attr->mr_mode & FI_MR_ENDPOINT) != 0) {
            check(fi_mr_bind(region_.object, &endpoint_.object->fid, 0), "bind memory");
            check(fi_mr_enable(region_.object), "enable memory");
        }
        descriptor_ = fi_mr_desc(region_.object);
    }

    template <typename Post>
    void start(Post post) {
        void* const context = idle_contexts_.back();
        idle_contexts_.pop_back();
        ssize_t status = 0;
        while ((status = post(context)) == -FI_EAGAIN) progress();
        check(status, "start a message");
        ++pending_;
    }

    std::uint64_t tag_;
    Info info_;
    std::array<fi_context2, most_pending_messages> contexts_{};
    std::vector<void*> idle_contexts_;
    Owned<fid_fabric> fabric_;
    Owned<fid_domain> domain_;
    Owned<fid_cq> completions_;
    Owned<fid_av> addresses_;
    Owned<fid_mr> region_;
    Owned<fid_ep> endpoint_;
    void* descriptor_ = nullptr;
    fi_addr_t peer_ = FI_ADDR_UNSPEC;
};

}  // namespace

std::unique_ptr<Transport> open_transport(std::span<char> memory, std::uint32_t tag) {
    return std::make_unique<LibfabricTransport>(memory, tag);
}

}  // namespace hpcrun
