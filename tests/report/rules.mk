TEST_TOOLS += $(BUILD)/made-up-jobs

$(BUILD)/made-up-jobs: $(call objects,tests/report/made_up_jobs.cpp) $(CORE)
	@echo "LD  $@"
	@$(LINK) $(SANITIZER_FLAGS) $^ $(CORE_LIBS) -o $@

# The reports against a browser, promtool, slurmdbd, Quantum ESPRESSO and real TCP.
.PHONY: test-reports
test-reports: all $(BUILD)/made-up-jobs $(APPS)/patterns.openmpi
	@tests/lib/run-suites tests/report/slow
