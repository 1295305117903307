#include "embedded_hashes.h"

#define CORDON_EMBED(name)                                                                    \
  asm(".pushsection .rodata\n.balign 8\n"                                                     \
      ".globl " #name "_begin, " #name                                                        \
      "_end\n"                                                                                \
      ".hidden " #name "_begin, " #name "_end\n" #name "_begin:\n.incbin \"" CORDON_EMBED_DIR \
      "/" #name "\"\n" #name "_end:\n.popsection")

CORDON_EMBED(cordon_linger);
CORDON_EMBED(cordon_direct_filter);
CORDON_EMBED(cordon_connecting_filter);
CORDON_EMBED(cordon_making_filter);
CORDON_EMBED(cordon_pairs_filter);
