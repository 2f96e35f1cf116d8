/* Some crash handlers, such as Redis's, test the memory by overwriting every anonymous page for a moment, and make
   calls meanwhile. So the library's zeroed variables are in pages of its file, which they leave alone. */
SECTIONS
{
    .variables : { *(.data .data.rel .data.rel.local) *(.bss .bss.* COMMON) }
}
INSERT AFTER .data;
