# One link program for each library, so that neither pays for loading the other.
PRODUCT += $(LIBEXEC)/hpcrun-link-ucx $(LIBEXEC)/hpcrun-link-libfabric

$(LIBEXEC)/hpcrun-link-ucx $(LIBEXEC)/hpcrun-link-libfabric: $(LIBEXEC)/hpcrun-link-%: \
    $(call objects,wrapper/probe/link/main.cpp wrapper/probe/link/%.cpp) $(CORE)
	@mkdir -p $(@D) && echo "LD  $@"
	@$(LINK) $(or $(SANITIZER_FLAGS),$(OWN_RUNTIME)) $^ $(shell pkg-config --libs $*) -pthread -o $@
