# The man pages. A command's options come from its --help, so that they are written once.
MAN_PAGES := $(foreach section,1 5 8,$(patsubst docs/man/%,$(BUILD)/share/man/man$(section)/%,$(wildcard docs/man/*.$(section))))
PRODUCT += $(MAN_PAGES)

# hpcrun-plan.1 is the page of `hpcrun plan`.
$(MAN_PAGES): docs/man/$$(@F) docs/man/fill-in.awk $(BIN)/hpcrun
	@mkdir -p $(@D)
	@help=$$($(BIN)/hpcrun $(patsubst hpcrun-%.1,%,$(filter hpcrun-%.1,$(@F))) --help) && \
	    HELP=$$help awk -v version=$(VERSION) -f docs/man/fill-in.awk $< >$@
