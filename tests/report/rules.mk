TEST_TOOLS += $(BUILD)/make-records

$(BUILD)/make-records: $(call objects,tests/report/make_records.cpp) $(CORE)
	@echo "LD  $@"
	@$(LINK) $(SANITIZER_FLAGS) $^ $(CORE_LIBS) -o $@

# The reports against a browser, promtool, slurmdbd, Quantum ESPRESSO and real TCP.
.PHONY: test-reports
test-reports: all $(BUILD)/make-records $(APPS)/patterns.openmpi
	@tests/lib/run-suites tests/report/slow
