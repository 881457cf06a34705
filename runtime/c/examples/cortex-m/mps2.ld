/* The stack lies below the data, so that an overflow cannot pass unnoticed. */
MEMORY {
    FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 1M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 192K
}
ENTRY(reset)
SECTIONS {
    .text : { LONG(stack_top) KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
    .ARM.exidx : { *(.ARM.exidx*) } > FLASH
    .stack (NOLOAD) : { . += 16K; stack_top = .; } > RAM
    .bss (NOLOAD) : { *(.bss*) } > RAM
    .data : { *(.data*) } > RAM
}
ASSERT(SIZEOF(.data) == 0, "this start-up code does not initialise data")
