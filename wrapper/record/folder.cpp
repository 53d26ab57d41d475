#include "record/folder.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/error.hpp"

namespace hpcrun {

Folder::Folder(const fs::path& path) : Folder(AT_FDCWD, path.c_str()) {}

Folder::Folder(const Folder& parent, const std::string& name) : Folder(parent.descriptor(), name.c_str()) {}

Folder::Folder(int parent, const char* name) {
    const int opened = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (opened < 0) return;
    if (fstat(opened, &status_) == 0) listing_.reset(fdopendir(opened));
    if (!listing_) close(opened);
}

Strings Folder::all_names() const {
    Strings names;
    if (!listing_) return names;
    rewinddir(listing_.get());
    while (const dirent* entry = readdir(listing_.get())) {
        if (const std::string_view name = entry->d_name; name != "." && name != "..") names.emplace_back(name);
    }
    return names;
}

Strings Folder::names() const {
    Strings names = all_names();
    std::erase_if(names, [](const std::string& name) { return name.starts_with('.'); });
    return names;
}

std::string Folder::read(const std::string& name, std::size_t limit) const {
    const FileDescriptor input(
        openat(descriptor(), name.c_str(), O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
    if (!input && errno == ELOOP) throw Error("it is a link");
    struct stat status {};
    if (!input || fstat(input.get(), &status) != 0) throw system_failure("it cannot be opened");
    if (!S_ISREG(status.st_mode)) throw Error("it is not a regular file");
    if (status.st_uid != owner()) throw Error("it does not belong to the folder's owner");
    const auto size = static_cast<std::size_t>(status.st_size);
    if (size > limit) throw Error("it is larger than the limit of " + std::to_string(limit) + " bytes");

    // A huge file of holes costs its maker nothing, and must not cost its reader more than one piece.
    constexpr std::size_t piece = 1 << 20;
    std::string contents;
    contents.reserve(size);
    while (contents.size() < size) {
        const std::size_t done = contents.size();
        contents.resize(std::min(size, done + piece));
        const ssize_t count = TEMP_FAILURE_RETRY(::read(input.get(), &contents[done], contents.size() - done));
        if (count < 0) throw system_failure("it cannot be read");
        contents.resize(done + count);
        if (count == 0) break;
        if (contents.find('\0', done) != contents.npos) throw Error("it holds null bytes");
    }
    return contents;
}

void Folder::remove(const std::string& name, int depth_left) const {
    if (unlinkat(descriptor(), name.c_str(), 0) == 0 || depth_left == 0) return;
    const Folder inner(*this, name);
    for (const std::string& entry : inner.all_names()) inner.remove(entry, depth_left - 1);
    unlinkat(descriptor(), name.c_str(), AT_REMOVEDIR);
}

}  // namespace hpcrun
