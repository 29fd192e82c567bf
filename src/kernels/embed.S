/* Embeds the file KILN_FILE as the read-only array KILN_SYMBOL. */
    .section .rodata.kiln_images, "a"
    .balign 16
    .global KILN_SYMBOL
    .hidden KILN_SYMBOL
    .type KILN_SYMBOL, %object
KILN_SYMBOL:
    .incbin KILN_FILE
    .size KILN_SYMBOL, . - KILN_SYMBOL
    .section .note.GNU-stack, "", %progbits
