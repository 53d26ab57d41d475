// The kernel's files under a replaceable root. A reader can copy what it reads, which is how a snapshot comes to hold
// exactly the fields that hpcrun uses.
#pragma once

#include "common/files.hpp"

namespace hpcrun {

// Paths are relative to the root. Whatever is missing or unreadable is empty.
class SystemFiles {
  public:
    explicit SystemFiles(const fs::path& root, fs::path copy = {}) : root_(root / ""), copy_(std::move(copy)) {}

    // Without the blanks around it.
    std::string text(const std::string& path) const;
    // The last part of a link's target.
    std::string link_name(const std::string& path) const;
    // Sorted as people count: mlx5_2 before mlx5_10.
    Strings list(const std::string& path) const;
    // True of a dangling link too.
    bool exists(const std::string& path) const;
    // For a device file, which a copy holds as an empty file.
    bool can_open(const std::string& path) const;

  private:
    fs::path mirror(const fs::path& path) const;

    std::string root_;
    fs::path copy_;
};

// For what a snapshot holds only a part of. Makes the folders that lead to `file`.
void save_in_snapshot(const fs::path& file, std::string_view contents);

}  // namespace hpcrun
