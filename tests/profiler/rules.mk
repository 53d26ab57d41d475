# Programs and libraries that the profiler meets in the wild.
GUESTS := $(BUILD)/profiler-guests
GUEST_SOURCES := tests/profiler/guests
TEST_TOOLS += $(addprefix $(GUESTS)/,loader prober static-program stubs-program stubs-module.so unknown-program \
    $(foreach mpi,openmpi mpich,other-tool.$(mpi).so awkward.$(mpi).so) awkward-asan.openmpi)

build_guest = @mkdir -p $(@D) && echo "CXX $@" && $(1) -O1 $^ $(2) -o $@
mpi_guest = $(call mpi_tool,mpicxx,$(1)) $(APP_FLAGS) -Wl,--as-needed

$(GUESTS)/loader $(GUESTS)/prober: $(GUESTS)/%: $(GUEST_SOURCES)/%.cpp
	$(call build_guest,$(CXX))
$(GUESTS)/static-program: $(GUEST_SOURCES)/other_mpi_user.cpp $(GUEST_SOURCES)/other_mpi.cpp
	$(call build_guest,$(CXX),-static)
$(GUESTS)/libstubs.so: $(GUEST_SOURCES)/other_mpi.cpp
	$(call build_guest,$(CXX),-shared -fPIC -Xlinker -soname=$(@F))
$(GUESTS)/libmpi_unknown.so: $(GUEST_SOURCES)/other_mpi.cpp
	$(call build_guest,$(CXX),-shared -fPIC -Xlinker -soname=$(@F) -DPROFILING_INTERFACE)
$(GUESTS)/stubs-program: $(GUEST_SOURCES)/other_mpi_user.cpp $(GUESTS)/libstubs.so
	$(call build_guest,$(CXX),-Xlinker -rpath='$$ORIGIN')
$(GUESTS)/stubs-module.so: $(GUEST_SOURCES)/other_mpi_user.cpp $(GUESTS)/libstubs.so
	$(call build_guest,$(CXX),-Xlinker -rpath='$$ORIGIN' -shared -fPIC)
$(GUESTS)/unknown-program: $(GUEST_SOURCES)/other_mpi_user.cpp $(GUESTS)/libmpi_unknown.so
	$(call build_guest,$(CXX),-Xlinker -rpath='$$ORIGIN')
$(GUESTS)/other-tool.%.so: $(GUEST_SOURCES)/other_tool.cpp
	$(call build_guest,$(call mpi_guest,$*),-shared -fPIC)
$(GUESTS)/awkward.%.so: tests/apps/awkward.cpp
	$(call build_guest,$(call mpi_guest,$*),-shared -fPIC)
$(GUESTS)/awkward-asan.openmpi: tests/apps/awkward.cpp
	$(call build_guest,$(call mpi_guest,openmpi),-fsanitize=address)

# Accuracy, and real applications: runs of seconds each.
.PHONY: test-apps
test-apps: all $(APPS)/known_share.openmpi $(APPS)/known_share.mpich
	@tests/lib/run-suites tests/profiler/apps
