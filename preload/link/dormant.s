# What a module with dormant hooks needs besides hooks.s. A dormant hook is `rex test $distance, %eax`, which costs
# next to nothing. The distance leads to a stub, so the library makes it a call by changing one byte: see
# code/dormant.h. The prefix does nothing, and marks the place.
#
# Nothing outside refers to this group, and the linker keeps one copy. Programs keep these bytes for good.
    .pushsection .note.__cygprof_dormant__, "aG", @note, __cygprof_dormant__, comdat
    .p2align 2
    .long 20, 4, 1
    .asciz "__cygprof_dormant__"
    .long .Lcygprof_is_awake - .
    .popsection

# The library sets this. It goes with the module's code when that is unloaded.
    .pushsection .bss.__cygprof_dormant__, "awG", @nobits, __cygprof_dormant__, comdat
.Lcygprof_is_awake:
    .zero 1
    .popsection

# The first constructor. __gmon_start__ has usually told the library already, but not if the module was linked
# without start files, or if the program has a __gmon_start__ of its own.
    .pushsection .init_array.00000, "awG", @init_array, __cygprof_dormant__, comdat
    .p2align 3
    .quad __cygprof_announce__
    .popsection

    .pushsection .text.__cygprof_dormant__, "axG", @progbits, __cygprof_dormant__, comdat
    .weak __cygprof_wake
    .type __cygprof_announce__, @function
__cygprof_announce__:
    .cfi_startproc
    endbr64
    mov __cygprof_wake@GOTPCREL(%rip), %rax
    test %rax, %rax
    jz 1f
    jmp *%rax
1:  ret
    .cfi_endproc
    .size __cygprof_announce__, . - __cygprof_announce__
    .popsection
