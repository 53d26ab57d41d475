# What an installation needs beside the programs, and `make rpm`.
# RPMFLAGS go to rpmbuild, as in RPMFLAGS="--without slurm".
PRODUCT += $(SHARE)/hpcrun.toml $(SHARE)/plugstack.conf $(BUILD)/share/bash-completion/completions/hpcrun

$(BUILD)/share/bash-completion/completions/hpcrun: conf/completion.bash
	@install -D -m 644 $< $@

# Checked on every run, because `make install` may be given another PREFIX than `make` was.
.PHONY: rpm any-prefix
$(SHARE)/plugstack.conf: conf/plugstack.conf.in any-prefix
	@mkdir -p $(@D) && text=$$(sed 's|@PREFIX@|$(abspath $(PREFIX))|' $<) && \
	    { [ "$$text" = "$$(cat $@ 2>/dev/null)" ] || printf '%s\n' "$$text" >$@; }

INSTALLATION = DESTDIR='$(DESTDIR)' PREFIX='$(abspath $(PREFIX))' scripts/installation
HAS_PLUGIN = $(filter %/spank_fabric_auto.so,$(PRODUCT))

# Any other prefix may be a user's own or a shared folder, so it leaves this node's /etc alone until asked.
.PHONY: check-prefix install-config uninstall
install: check-prefix $(if $(filter /usr /usr/local,$(abspath $(PREFIX))),install-config)

check-prefix:
	@$(INSTALLATION) check
	@$(if $(HAS_PLUGIN),,echo "No plugin is built: $(SLURM_INCLUDE) has no slurm/spank.h. SLURM_PREFIX names another Slurm.")

install-config: check-prefix $(SHARE)/hpcrun.toml $(SHARE)/plugstack.conf
	@$(INSTALLATION) configure $(SHARE)/hpcrun.toml $(if $(HAS_PLUGIN),$(SHARE)/plugstack.conf)

uninstall:
	@$(INSTALLATION) remove $(PRODUCT:$(BUILD)/%=%)

RPM_TOP ?= $(abspath $(BUILD))/rpm
SOURCE_FILES := .clang-format .clang-tidy LICENSE Makefile README.md conf docs packages rpm scripts spank tests wrapper

# rpmbuild sets LANG, which ccache counts as an input. With the caller's, it reuses what `make` compiled.
RPM_CCACHE = $(if $(CCACHE),env -u LANG $(if $(LANG),LANG=$(LANG)) $(CCACHE))

# Where the system's packages are not RPMs, rpmbuild cannot see that the build's needs are met.
rpm:
	@mkdir -p $(RPM_TOP)/SOURCES
	@tar --create --gzip --file $(RPM_TOP)/SOURCES/hpcrun-$(VERSION).tar.gz --sort=name --owner=0 --group=0 \
	    --mode=go-w --transform 's|^|hpcrun-$(VERSION)/|S' $(wildcard $(SOURCE_FILES) demo examples)
	@env -u MAKEFLAGS -u MAKELEVEL -u BUILD -u SANITIZE CCACHE='$(RPM_CCACHE)' \
	    rpmbuild -ba --define '_topdir $(RPM_TOP)' \
	    $(if $(wildcard /etc/debian_version),--nodeps) $(if $(SLURM_PREFIX),--define 'slurm_prefix $(SLURM_PREFIX)') \
	    $(RPMFLAGS) rpm/hpcrun.spec
