# The placement tests that are too slow for `make test`.
.PHONY: test-placement
test-placement: all
	@tests/lib/run-suites tests/placement
