# conda-forge's Open MPI 5 and Intel MPI, beside the distribution's two.
MPIS := $(abspath $(BUILD))/mpis
MPIS_APPS := witness halo

$(MPIS)/openmpi5/.installed: CONDA_PACKAGE := openmpi=5
$(MPIS)/intel/.installed: CONDA_PACKAGE := impi_rt
$(MPIS)/intel/.installed: | $(MPIS)/openmpi5/.installed
$(MPIS)/%/.installed:
	@command -v micromamba >/dev/null || { echo "make test-mpis needs micromamba on PATH" >&2; exit 1; }
	micromamba create --yes --quiet --prefix $(@D) --override-channels --channel conda-forge $(CONDA_PACKAGE)
	@touch $@

$(APPS)/%.openmpi5: tests/apps/%.cpp $(MPIS)/openmpi5/.installed
	@mkdir -p $(@D) && echo "MPI $@"
	@$(CXX) $(APP_FLAGS) -I$(MPIS)/openmpi5/include $< $(MPIS)/openmpi5/lib/libmpi.so.40 \
	    -Wl,-rpath,$(MPIS)/openmpi5/lib,--allow-shlib-undefined -o $@

# Intel's runtime package has no headers, but it shares MPICH's ABI.
$(APPS)/%.intel: tests/apps/%.cpp $(MPIS)/intel/.installed
	@mkdir -p $(@D) && echo "MPI $@"
	@$(CXX) $(APP_FLAGS) $$(pkg-config --cflags-only-I mpich) $< $(MPIS)/intel/lib/libmpi.so.12 \
	    -Wl,-rpath,$(MPIS)/intel/lib,--allow-shlib-undefined -o $@

.PHONY: test-mpis
test-mpis: test-tools $(foreach mpi,openmpi5 intel,$(MPIS_APPS:%=$(APPS)/%.$(mpi)))
	@tests/lib/run-suites tests/mpis
