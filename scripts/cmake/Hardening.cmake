# tracedump parses strangers' files, so every build has these defences, whatever the compiler's defaults.
# .ci/hardening checks them.
include(CheckCCompilerFlag)
include(CheckCSourceCompiles)
include(CheckPIESupported)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
if(NOT TRACEDUMP_STATIC) # which links with -static-pie
    check_pie_supported()
endif()
add_link_options(LINKER:-z,relro,-z,now,-z,noexecstack,-z,separate-code)
# Everything is bound at start, so calls need not go through the PLT.
add_compile_options(-fstack-protector-strong -fno-plt)

set(CMAKE_REQUIRED_QUIET ON)
set(CMAKE_REQUIRED_FLAGS -Werror)
# The last two mark the targets of indirect branches, on x86 and on AArch64.
foreach(flag -fstack-clash-protection -fcf-protection=full -mbranch-protection=standard)
    string(MAKE_C_IDENTIFIER compiler_has${flag} is_supported)
    check_c_compiler_flag(${flag} ${is_supported})
    if(${is_supported})
        add_compile_options(${flag})
    endif()
endforeach()

# Fortified calls need the optimiser, and would hide from a sanitizer. Level 3 needs gcc 12 or clang, and glibc 2.34.
if(NOT TRACEDUMP_SANITIZE)
    set(CMAKE_REQUIRED_FLAGS "-Werror -O2 -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3")
    check_c_source_compiles("#include <string.h>\nint main(void) { return 0; }" compiler_has_fortify_3)
    set(fortify -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=$<IF:$<BOOL:${compiler_has_fortify_3}>,3,2>)
    add_compile_options("$<$<NOT:$<CONFIG:Debug>>:${fortify}>")
endif()
unset(CMAKE_REQUIRED_FLAGS)
