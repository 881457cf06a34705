/* A display's first 128 KiB of RAM. The stack is lowest, so that an overflow faults at once and
   overwrites nothing. Code may fill the flash below the public key, which is at `KEY_AT`. */
MEMORY
{
  FLASH : ORIGIN = __flash, LENGTH = 256K - 64
  RAM   : ORIGIN = 0x20000000 + 20K, LENGTH = 2K
}
_stack_end = 0x20000000;
_stack_start = ORIGIN(RAM);
__bank_start = ORIGIN(RAM) + LENGTH(RAM);
__bank_end = 0x20000000 + 128K;
