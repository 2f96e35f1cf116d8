# The stubs that gcc's hooks after inlining call. Those hooks are in no library, so every object or program
# that `cygprof cc` builds carries this file, and the linker binds all to one copy. (A COMDAT group would
# also drop the others, but breaks `objcopy --localize-hidden`.) Each stub goes on to libcygprof.so if that is
# loaded, and else returns. They change no register but the flags.
#
# Programs keep these bytes for good, and arch/x86_64_code.h knows their shape.
    .ifndef __cygprof_slots__

    .macro cygprof_begin name
    .weak \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
    .endm

    .macro cygprof_end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro cygprof_stub name, slot
    cygprof_begin \name
    endbr64
    cmpq $0, __cygprof_slots__ + \slot(%rip)
    je 1f
    jmp *__cygprof_slots__ + \slot(%rip)
1:  ret
    cygprof_end \name
    .endm

    .pushsection .text.__cygprof__, "ax", @progbits
    cygprof_stub __cygprof_fentry__, 0
    cygprof_stub __return__, 8

# Makes a tail call to code without hooks as an ordinary call, in a frame that the library has set up, so that
# its end is seen. It is here, 32 bytes after __return__, because dlopen and dlsym go by their caller's module.
    cygprof_begin __cygprof_relay__
    .cfi_def_cfa %rbp, 24
    .cfi_offset %rbp, -24
    endbr64
    call *8(%rbp)
    leave
    .cfi_def_cfa %rsp, 16
    .cfi_restore %rbp
    lea 8(%rsp), %rsp
    .cfi_def_cfa_offset 8
    jmp *__cygprof_slots__ + 16(%rip)
    cygprof_end __cygprof_relay__

# Never run. GNU ld keeps an executable's weak references only if they have entries in the GOT, and the slots must be
# filled before .preinit_array runs.
    .irp name, __cygprof_frame_enter, __cygprof_frame_leave, __cygprof_frame_relayed
    pushq \name@GOTPCREL(%rip)
    .endr
    .popsection

# The loader fills these if the linker has kept the weak references. Some drop them from an executable, so the
# note leads the library here too.
    .pushsection .data.rel.ro.__cygprof__, "aw", @progbits
    .weak __cygprof_frame_enter, __cygprof_frame_leave, __cygprof_frame_relayed
    .weak __cygprof_slots__
    .hidden __cygprof_slots__
    .type __cygprof_slots__, @object
    .p2align 3
__cygprof_slots__:
    .quad __cygprof_frame_enter, __cygprof_frame_leave, __cygprof_frame_relayed
    .size __cygprof_slots__, . - __cygprof_slots__
    .popsection

    .pushsection .note.__cygprof__, "a", @note
    .p2align 2
    .long 12, 4, 1
    .asciz "__cygprof__"
    .long __cygprof_slots__ - .
    .popsection

    .purgem cygprof_stub
    .purgem cygprof_end
    .purgem cygprof_begin
    .endif
