PROFILER := $(LIB)/libhpcrun_profiler.so
PROFILER_OBJECTS := $(call guest_objects,$(wildcard wrapper/profiler/*.cpp))
PRODUCT += $(PROFILER)

# It runs inside other people's programs on libc alone. Their exceptions still unwind through it.
$(PROFILER_OBJECTS): PROJECT_CXXFLAGS += -U_GLIBCXX_ASSERTIONS -fno-exceptions -fno-rtti -fno-threadsafe-statics \
    -fasynchronous-unwind-tables -fno-plt -ftls-model=initial-exec
# The wrappers hold no buffer, and a canary would be a tenth of their cost.
$(BUILD)/guest/wrapper/profiler/wrappers.o: override CXXFLAGS += -fno-stack-protector

# withdraw.cpp counts the symbols by the older hash table, and edits them in pages that must hold no code.
$(PROFILER): $(PROFILER_OBJECTS) wrapper/profiler/exports.map
	@mkdir -p $(@D) && echo "LD  $@"
	@$(LINK_SHARED) -nodefaultlibs -Wl,--no-undefined,--version-script=wrapper/profiler/exports.map \
	    -Wl,--hash-style=both,-z,separate-code $(PROFILER_OBJECTS) -lc -lgcc -o $@
