/* GCC emits calls to these functions even in firmware without a C library. Each is taken from
   liboffblock.a only if nothing else defines it, provided that this file precedes all objects. */
PROVIDE(memcmp = offblock_memcmp);
PROVIDE(memcpy = offblock_memcpy);
PROVIDE(memmove = offblock_memmove);
PROVIDE(memset = offblock_memset);
