# Builds the packages twice, and installs, upgrades and erases them in the lab.
.PHONY: test-rpm
test-rpm: all $(APPS)/halo.openmpi
	@tests/lib/run-suites tests/rpm
