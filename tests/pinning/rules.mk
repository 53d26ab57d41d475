BENCH_TOOLS += $(BUILD)/planning-time

$(BUILD)/planning-time: $(call objects,tests/pinning/planning_time.cpp) $(CORE)
	@echo "LD  $@"
	@$(LINK) $(SANITIZER_FLAGS) $^ $(CORE_LIBS) -o $@
