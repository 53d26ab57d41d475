# What the plugin and the shim share with hpcrun.
THIN_OBJECTS := $(call guest_objects,$(wildcard wrapper/common/*.cpp) \
    $(addprefix wrapper/launch/,directive.cpp own_variables.cpp rank_identity.cpp agent_client.cpp ask_hpcrun.cpp))
THIN_LIBS := $(OWN_RUNTIME) -ldl
PRODUCT += $(LIBEXEC)/hpcrun-shim $(LIBEXEC)/hpcrun-prolog $(LIB)/libhpcrun_gate.so

$(LIBEXEC)/hpcrun-prolog: wrapper/launch/prolog.sh
	@install -D $< $@

$(LIBEXEC)/hpcrun-shim: $(call guest_objects,wrapper/launch/shim/main.cpp) $(THIN_OBJECTS)
	@mkdir -p $(@D) && echo "LD  $@"
	@$(LINK) $^ $(THIN_LIBS) -o $@

# Unoptimised, string_view would call into libstdc++, which the gate does not link.
$(BUILD)/guest/wrapper/launch/gate/%.o: override CXXFLAGS += -O2 -fno-exceptions -U_GLIBCXX_ASSERTIONS
$(LIB)/libhpcrun_gate.so: $(call guest_objects,$(wildcard wrapper/launch/gate/*.cpp)) wrapper/launch/gate/exports.map
	@mkdir -p $(@D) && echo "LD  $@"
	@$(LINK_SHARED) $(filter %.o,$^) -Wl,-z,initfirst,-z,defs,--version-script=$(filter %.map,$^) \
	    -nodefaultlibs -lc -ldl -lgcc -o $@
