// The two machine-level steps of a fiber. Both push the callee-saved registers and store the stack pointer in `*save`.
//
//   ferry_call_on_stack(save, stack_top, body, argument)   calls body on another stack, then returns to whoever is
//                                                          in `*save` by then. Calls and returns stay paired, so a
//                                                          body that never suspends costs no mispredicted return.
//   ferry_switch_stack(save, load)                         continues with the registers saved at `load`.
//
// The floating-point mode is not switched: it belongs to the thread that all calls share.

asm(R"(
  .macro ferry_function name
    .p2align 4
    .globl \name
    .hidden \name
    .type \name, %function
    \name:
  .endm
)");

#if defined(__x86_64__)

asm(R"(
  .macro ferry_save
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    mov %rsp, (%rdi)
  .endm

  .macro ferry_restore_and_return
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp
    ret
  .endm

  .pushsection .text
  ferry_function ferry_call_on_stack
  .cfi_startproc
  .cfi_undefined rip
  ferry_save
  mov %rdi, %rbx
  mov %rsi, %rsp
  mov %rcx, %rdi
  xor %ebp, %ebp
  call *%rdx
  mov (%rbx), %rsp
  ferry_restore_and_return
  .cfi_endproc
  .size ferry_call_on_stack, . - ferry_call_on_stack

  ferry_function ferry_switch_stack
  ferry_save
  mov %rsi, %rsp
  ferry_restore_and_return
  .size ferry_switch_stack, . - ferry_switch_stack
  .popsection
)");

#elif defined(__aarch64__)

asm(R"(
  .macro ferry_save
    sub sp, sp, 160
    stp x19, x20, [sp, 0]
    stp x21, x22, [sp, 16]
    stp x23, x24, [sp, 32]
    stp x25, x26, [sp, 48]
    stp x27, x28, [sp, 64]
    stp x29, x30, [sp, 80]
    stp d8, d9, [sp, 96]
    stp d10, d11, [sp, 112]
    stp d12, d13, [sp, 128]
    stp d14, d15, [sp, 144]
    mov x9, sp
    str x9, [x0]
  .endm

  .macro ferry_restore_and_return
    ldp x19, x20, [sp, 0]
    ldp x21, x22, [sp, 16]
    ldp x23, x24, [sp, 32]
    ldp x25, x26, [sp, 48]
    ldp x27, x28, [sp, 64]
    ldp x29, x30, [sp, 80]
    ldp d8, d9, [sp, 96]
    ldp d10, d11, [sp, 112]
    ldp d12, d13, [sp, 128]
    ldp d14, d15, [sp, 144]
    add sp, sp, 160
    ret
  .endm

  .pushsection .text
  ferry_function ferry_call_on_stack
  .cfi_startproc
  .cfi_undefined x30
  ferry_save
  mov x19, x0
  mov sp, x1
  mov x0, x3
  mov x29, 0
  blr x2
  ldr x9, [x19]
  mov sp, x9
  ferry_restore_and_return
  .cfi_endproc
  .size ferry_call_on_stack, . - ferry_call_on_stack

  ferry_function ferry_switch_stack
  ferry_save
  mov sp, x1
  ferry_restore_and_return
  .size ferry_switch_stack, . - ferry_switch_stack
  .popsection
)");

#else
#error "ferry runs on x86-64 and AArch64."
#endif
