# Real verbs devices: Soft-RoCE in a QEMU guest. RDMA_SUITES picks some of the files.
RDMA_SUITES ?= tests/rdma

.PHONY: test-rdma
test-rdma: test-tools
	@tests/lib/run-suites $(RDMA_SUITES)
