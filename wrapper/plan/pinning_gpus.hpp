// The GPUs that a job was given, and which of them each rank is expected to use.
#pragma once

#include "plan/pinning.hpp"
#include "plan/pinning_masks.hpp"

namespace hpcrun {

class JobGpus {
  public:
    // A job that names no GPUs has none, unless it asks for --gpu-bind: then it has all of the node's.
    JobGpus(const Topology& topology, const PinRequest& request, const Environment& environment);

    int count() const { return static_cast<int>(gpus_.size()); }
    // Whether the place of any of them is known.
    bool located() const;
    bool on_socket(int socket) const;

    // 2 beside the rank's GPU, 1 on its socket, else 0.
    int nearness(int rank, const Core& core) const;

    // Reorders `masks`, one a rank, so that each rank has one beside its GPU as far as possible.
    void match(std::vector<Mask>& masks) const;

    // The variables that show a rank its own GPU alone.
    Environment narrowed_for(int rank) const;

  private:
    struct Device {
        std::string name;  // as the visibility variable spells it
        CpuSet near;
        std::set<int> sockets;
    };

    const Device& device_of(int rank) const;

    std::vector<Device> gpus_;
    std::string variable_;
    Strings inner_variables_;  // set by the user, and counting within what `variable_` shows
    int ranks_;
    bool binds_;
};

}  // namespace hpcrun
