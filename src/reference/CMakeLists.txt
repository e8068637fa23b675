hipfuse_add_layer(hipfuse_reference hipfuse_runtime hipfuse_model Threads::Threads)
set_target_properties(hipfuse_reference PROPERTIES EXCLUDE_FROM_ALL ON) # only tools and tests link it
# Checks touch every element, and are too slow to use in an unoptimised build.
target_compile_options(hipfuse_reference PRIVATE -O2)
