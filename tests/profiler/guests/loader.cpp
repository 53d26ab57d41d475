// Loads a library late and privately, as Python does, and runs its main(). Usage: loader LIBRARY [ARGUMENTS]
#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
    void* library = argc > 1 ? dlopen(argv[1], RTLD_NOW | RTLD_LOCAL) : nullptr;
    if (!library) return std::fprintf(stderr, "%s\n", dlerror());
    return reinterpret_cast<int (*)(int, char**)>(dlsym(library, "main"))(argc - 1, argv + 1);
}
