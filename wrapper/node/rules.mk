PRODUCT += $(LIBEXEC)/hpcrun-metadata

$(LIBEXEC)/hpcrun-metadata: $(call objects,wrapper/node/metadata/main.cpp) $(CORE)
	@mkdir -p $(@D) && echo "LD  $@"
	@$(LINK) $(SANITIZER_FLAGS) $^ $(shell pkg-config --libs libcurl fmt) -pthread -o $@
