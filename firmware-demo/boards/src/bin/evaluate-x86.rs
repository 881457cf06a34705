//! Runs a [`job`] on a bare x86-64 processor in Bochs, which emulates the AVX-512 that the host
//! may lack. It is built for the host's own target, so the runtime's code is the host's.
#![no_std]
#![no_main]

use core::arch::{asm, global_asm};
use offblock_boards::job::{self, Report};

/// The stack grows down from here to the program.
const JOB: usize = 16 << 20;

global_asm!(
    r#"
    .set IN_ROM, 0xFFF00000 - 0x100000
    .section .reset, "ax"
    .code16
real_mode:
    lgdtl %cs:(0xFF00 + table_pointer - real_mode)
    mov $1, %eax
    mov %eax, %cr0
    ljmpl $8, $protected_mode + IN_ROM
table_pointer:
    .word 31
    .long segments + IN_ROM
    .org 0xF0
    .globl reset
reset:
    jmp real_mode
    .org 0x100

    .data
segments:                       # none, 32-bit code, data, 64-bit code
    .quad 0, 0x00CF9B000000FFFF, 0x00CF93000000FFFF, 0x00AF9B000000FFFF
ram_table_pointer:
    .word 31
    .long segments
    .balign 4096
top_pages:
    .quad gibibyte_pages + 3
    .balign 4096
gibibyte_pages:                 # the first gibibyte, mapped to itself
    .quad 0x83
    .balign 4096

    .text
    .code32
protected_mode:
    mov $16, %eax
    mov %eax, %ds
    mov %eax, %es
    mov %eax, %ss
    mov $0xFFE00000, %esi       # the ROM's two mebibytes: the job, then this program
    mov ${job}, %edi
    mov $0x40000, %ecx
    rep movsl
    mov $0x100000, %edi
    mov $0x40000, %ecx
    rep movsl
    lgdt ram_table_pointer
    mov $in_ram, %eax
    jmp *%eax
in_ram:
    mov $0x40620, %eax          # CR4: PAE, OSFXSR, OSXMMEXCPT, OSXSAVE
    mov %eax, %cr4
    mov $top_pages, %eax
    mov %eax, %cr3
    mov $0xC0000080, %ecx       # EFER: long mode
    rdmsr
    or $0x100, %eax
    wrmsr
    mov $0x80000023, %eax       # CR0: paging, and the floating-point unit
    mov %eax, %cr0
    ljmp $24, $long_mode
    .code64
long_mode:
    xor %ecx, %ecx              # XCR0: the x87, SSE, AVX and AVX-512 registers
    xor %edx, %edx
    mov $0xE7, %eax
    xsetbv
    mov ${job}, %esp
    call {main}

    # What the compiler expects of a C library.
    .globl memcpy, memmove, memset, memcmp, bcmp, rust_eh_personality
memmove:
    cmp %rsi, %rdi
    jbe memcpy
    mov %rdi, %rax
    lea -1(%rsi, %rdx), %rsi
    lea -1(%rdi, %rdx), %rdi
    mov %rdx, %rcx
    std
    rep movsb
    cld
    ret
memcpy:
    mov %rdi, %rax
    mov %rdx, %rcx
    rep movsb
    ret
memset:
    mov %rdi, %r8
    mov %esi, %eax
    mov %rdx, %rcx
    rep stosb
    mov %r8, %rax
    ret
memcmp:
bcmp:
    mov %rdx, %rcx
    xor %eax, %eax
    repe cmpsb
    je rust_eh_personality
    sbb %eax, %eax
    neg %eax
    lea -1(%rax, %rax), %eax
rust_eh_personality:
    ret
    "#,
    job = const JOB,
    main = sym main,
    options(att_syntax)
);

fn send(port: u16, bytes: &[u8]) {
    for &byte in bytes {
        // SAFETY: writing to one of Bochs's own ports touches no memory.
        unsafe { asm!("out dx, al", in("dx") port, in("al") byte, options(nomem, nostack)) };
    }
}

fn write(bytes: &[u8]) {
    send(0xE9, bytes);
}

fn exit() -> ! {
    loop {
        send(0x8900, b"Shutdown");
    }
}

extern "C" fn main() -> ! {
    // SAFETY: the machine has this memory, and the program and its stack lie below it.
    let memory = unsafe { core::slice::from_raw_parts_mut(JOB as *mut u32, job::WORDS) };
    job::run(memory, true, (), Report(write));
    exit()
}

#[panic_handler]
fn panic(info: &core::panic::PanicInfo) -> ! {
    Report(write).line(format_args!("error {}", info.message()));
    exit()
}
