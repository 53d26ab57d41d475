#include <ucp/api/ucp.h>

#include "common/error.hpp"
#include "probe/link/transport.hpp"

namespace hpcrun {
namespace {

void check(ucs_status_t status, const char* action) {
    if (status != UCS_OK) throw Error(std::string("UCX could not ") + action + ": " + ucs_status_string(status));
}

class UcxTransport final : public Transport {
  public:
    explicit UcxTransport(std::uint32_t tag) : tag_(tag) {
        const ucp_params_t wanted{.field_mask = UCP_PARAM_FIELD_FEATURES, .features = UCP_FEATURE_TAG};
        ucp_context_h context = nullptr;
        check(ucp_init(&wanted, nullptr, &context), "start");
        context_.reset(context);
        const ucp_worker_params_t defaults{};
        ucp_worker_h worker = nullptr;
        check(ucp_worker_create(context, &defaults, &worker), "open the ports");
        worker_.reset(worker);
    }

    std::string address() override {
        ucp_address_t* bytes = nullptr;
        std::size_t size = 0;
        check(ucp_worker_get_address(worker_.get(), &bytes, &size), "tell its address");
        std::string copy(reinterpret_cast<const char*>(bytes), size);
        ucp_worker_release_address(worker_.get(), bytes);
        return copy;
    }

    void connect(const std::string& peer_address) override {
        const ucp_ep_params_t peer{.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS,
                                   .address = reinterpret_cast<const ucp_address_t*>(peer_address.data())};
        check(ucp_ep_create(worker_.get(), &peer, &peer_), "reach the other end");
    }

    void start_send(std::span<char> bytes) override {
        ucp_request_param_t request = with_callback();
        request.cb.send = on_done;
        track(ucp_tag_send_nbx(peer_, bytes.data(), bytes.size(), tag_, &request));
    }

    void start_receive(std::span<char> bytes) override {
        ucp_request_param_t request = with_callback();
        request.cb.recv = [](void* handle, ucs_status_t status, const ucp_tag_recv_info_t*, void* self) {
            on_done(handle, status, self);
        };
        track(ucp_tag_recv_nbx(worker_.get(), bytes.data(), bytes.size(), tag_, ~ucp_tag_t{0}, &request));
    }

    bool progress() override {
        const unsigned events = ucp_worker_progress(worker_.get());
        check(failure_, "deliver a message");
        return events > 0;
    }

  private:
    ucp_request_param_t with_callback() {
        return {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA, .user_data = this};
    }

    static void on_done(void* handle, ucs_status_t status, void* user_data) {
        auto& self = *static_cast<UcxTransport*>(user_data);
        --self.pending_;
        if (status != UCS_OK) self.failure_ = status;
        ucp_request_free(handle);
    }

    // Null means that the message is done already.
    void track(ucs_status_ptr_t handle) {
        if (UCS_PTR_IS_ERR(handle)) check(UCS_PTR_STATUS(handle), "start a message");
        if (handle != nullptr) ++pending_;
    }

    ucp_tag_t tag_;
    std::unique_ptr<ucp_context, decltype(&ucp_cleanup)> context_{nullptr, ucp_cleanup};
    std::unique_ptr<ucp_worker, decltype(&ucp_worker_destroy)> worker_{nullptr, ucp_worker_destroy};
    ucp_ep_h peer_ = nullptr;  // goes with the worker
    ucs_status_t failure_ = UCS_OK;
};

}  // namespace

std::unique_ptr<Transport> open_transport(std::span<char> /*memory*/, std::uint32_t tag) {
    return std::make_unique<UcxTransport>(tag);
}

}  // namespace hpcrun
