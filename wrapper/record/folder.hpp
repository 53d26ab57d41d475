// A folder that may be another user's. It is held open, so that it cannot be swapped for a link while it is read.
#pragma once

#include <dirent.h>
#include <sys/stat.h>

#include <memory>

#include "common/files.hpp"

namespace hpcrun {

class Folder {
  public:
    // False, with errno set, if `path` is a link or cannot be read.
    explicit Folder(const fs::path& path);
    Folder(const Folder& parent, const std::string& name);

    explicit operator bool() const { return listing_ != nullptr; }
    uid_t owner() const { return status_.st_uid; }
    // When an entry was last added, replaced or removed, in seconds since 1970.
    double changed() const { return status_.st_mtim.tv_sec + status_.st_mtim.tv_nsec * 1e-9; }

    // In no order; names() leaves out the hidden ones.
    Strings all_names() const;
    Strings names() const;

    // The contents of a regular text file of the folder's owner. Throws Error that gives only the reason.
    std::string read(const std::string& name, std::size_t limit) const;

    // Deletes the entry `name` and all below it, as far as that is allowed, following no link.
    void remove(const std::string& name, int depth_left = 8) const;

  private:
    Folder(int parent, const char* name);
    int descriptor() const { return dirfd(listing_.get()); }

    std::unique_ptr<DIR, int (*)(DIR*)> listing_{nullptr, closedir};
    struct stat status_ {};
};

}  // namespace hpcrun
