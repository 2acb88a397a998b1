/* The memory of Arm's MPS2 board with a Cortex-M4. --defsym moves it for others. */

MEMORY {
  FLASH (rx) : ORIGIN = DEFINED(FLASH_START) ? FLASH_START : 0, LENGTH = 4M
  RAM (rw) : ORIGIN = DEFINED(RAM_START) ? RAM_START : 0x20000000,
             LENGTH = DEFINED(RAM_BYTES) ? RAM_BYTES : 256K
}

ENTRY(reset)

SECTIONS {
  .text : {
    flash_start = .;
    KEEP(*(.vectors))
    *(.text*) *(.rodata*)
  } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : ALIGN(64) {
    data_start = .;
    *(.data*)
    data_end = .;
  } > RAM AT > FLASH
  data_image = LOADADDR(.data);
  flash_end = data_image + SIZEOF(.data);
  .bss (NOLOAD) : { *(.bss*) *(COMMON) } > RAM AT > RAM
  end = ALIGN(8);
  stack_top = ORIGIN(RAM) + LENGTH(RAM);
}
