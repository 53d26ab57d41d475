# The main job again, with Slurm confining and killing through cgroups, as most sites have it.
.PHONY: test-cgroups
test-cgroups: test-tools
	@LAB_CGROUPS=$(wildcard /sys/fs/cgroup/freezer) tests/lib/run-suites tests/cgroups \
	    $(if $(wildcard /sys/fs/cgroup/freezer),tests/lab/main_job.bats tests/lab/pinning.bats)
