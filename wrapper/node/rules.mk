PRODUCT += $(LIBEXEC)/hpcrun-metadata

$(LIBEXEC)/hpcrun-metadata: $(call objects,wrapper/node/metadata/main.cpp) $(CORE)
	@mkdir -p $(@D) && echo "LD  $@"
	@$(LINK) $(or $(SANITIZER_FLAGS),$(OWN_RUNTIME)) $^ $(shell pkg-config --libs libcurl) -pthread -o $@
