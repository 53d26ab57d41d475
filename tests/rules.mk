# tests/apps/NAME.cpp (or .f90) becomes build/apps/NAME.openmpi and NAME.mpich.
APP_NAMES := $(basename $(notdir $(wildcard tests/apps/*.cpp tests/apps/*.f90)))
TEST_TOOLS += $(foreach mpi,openmpi mpich,$(APP_NAMES:%=$(APPS)/%.$(mpi))) $(BUILD)/unit-tests
APP_FLAGS := -std=c++20 -O2 -fopenmp -DOMPI_SKIP_MPICXX -DMPICH_SKIP_MPICXX

# Debian suffixes each MPI's compiler wrapper; EL9 keeps each in a folder of its own.
mpi_tool = $(firstword $(shell command -v $(1).$(2)) $(wildcard /usr/lib64/$(2)/bin/$(1)) $(1))

define app_rules
$(APPS)/%.$(1): tests/apps/%.cpp $(wildcard tests/apps/*.hpp)
	@mkdir -p $$(@D) && echo "MPI $$@"
	@$$(call mpi_tool,mpicxx,$(1)) $(APP_FLAGS) $$< -Wl,--as-needed -o $$@
$(APPS)/%.$(1): tests/apps/%.f90
	@mkdir -p $$(@D) && echo "MPI $$@"
	@$$(call mpi_tool,mpifort,$(1)) -O2 $$< -o $$@
endef
$(foreach mpi,openmpi mpich,$(eval $(call app_rules,$(mpi))))

# Optimising the tests' own code triples their build time and gains nothing.
$(BUILD)/obj/tests/unit/%.o: override CXXFLAGS += -O0 -U_FORTIFY_SOURCE
$(BUILD)/unit-tests: $(call objects,$(wildcard tests/unit/*.cpp)) $(CORE)
	@echo "LD  $@"
	@$(LINK) $(SANITIZER_FLAGS) $^ $(CORE_LIBS) -o $@

# Folders of tests/ whose .bats files `make test` runs. Slow suites have targets of their own.
SUITES ?= $(wildcard $(addprefix tests/,cli profiler report lab))
export HPCRUN_BUILD := $(abspath $(BUILD))

.PHONY: test test-tools test-unit bench
test-tools: all $(TEST_TOOLS)
test-unit: all $(BUILD)/unit-tests
	@$(BUILD)/unit-tests
test: test-tools
	@$(BUILD)/unit-tests
	@tests/lib/run-suites $(SUITES)

BENCHES ?= $(wildcard tests/bench/*.sh)
bench: test-tools $(BENCH_TOOLS)
	@status=0; for bench in $(BENCHES); do $$bench || status=1; done; exit $$status

.PHONY: demo
DEMO := $(BIN)/hpcrun --record-dir $(BUILD)/demo-records
demo: all $(APPS)/halo.openmpi
	$(BIN)/hpcrun plan -n 2 $(APPS)/halo.openmpi
	$(DEMO) -n 2 $(APPS)/halo.openmpi
	$(BIN)/hpcrun report --record-dir $(BUILD)/demo-records

# The suite again under ASan and UBSan, built by EL9's compiler, which also holds the source to GCC 11's warnings.
# The MPI programs hold none of our code, so they are copied rather than built again.
# An agent has no standard error, so findings go to files.
SANITIZED := $(abspath $(BUILD))/sanitized
.PHONY: test-sanitized
test-sanitized: test-tools
	@rm -rf $(SANITIZED)/findings && install -d -m 1777 $(SANITIZED)/findings && cp -a $(APPS) $(GUESTS) $(SANITIZED)
	@ASAN_OPTIONS=verify_asan_link_order=0:log_path=$(SANITIZED)/findings/asan \
	    UBSAN_OPTIONS=log_path=$(SANITIZED)/findings/ubsan $(MAKE) test BUILD=$(BUILD)/sanitized \
	    CXX=$(firstword $(shell command -v g++-11) $(CXX)) CXXFLAGS=-O0 SANITIZE=address,undefined
	@! grep -r '' $(SANITIZED)/findings
