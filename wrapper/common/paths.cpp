#include "common/paths.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include "common/host_list.hpp"

namespace hpcrun {
namespace {

// The program or shared object that holds this code.
fs::path own_file() {
    Dl_info symbol{};
    void* object = nullptr;
    dladdr1(reinterpret_cast<void*>(&own_file), &symbol, &object, RTLD_DL_LINKMAP);
    const char* name = object != nullptr ? static_cast<link_map*>(object)->l_name : "";
    return *name != '\0' ? fs::weakly_canonical(name) : fs::read_symlink("/proc/self/exe");
}

}  // namespace

const fs::path& install_prefix() {
    // Never destroyed: srun calls the plugin from atexit, after static objects have gone.
    static const auto* const prefix = new fs::path([] {
        const fs::path folder = own_file().parent_path();
        if (folder.filename() == "bin") return folder.parent_path();
        // The unit tests sit at the top of the build tree.
        return fs::exists(folder / "bin/hpcrun") ? folder : folder.parent_path().parent_path();
    }());
    return *prefix;
}

fs::path node_cache_directory() {
    // Not under /tmp or /dev/shm, which a job must leave as it found them. Nodes may share /var/tmp.
    fs::path folder = "/var/tmp/hpcrun-cache-" + std::to_string(geteuid()) + "-" + short_host_name();
    make_private_directory(folder);
    return folder;
}

}  // namespace hpcrun
