.PHONY: test-soak
test-soak: test-tools
	@tests/lib/run-suites tests/soak
