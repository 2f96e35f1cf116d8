/* Some crash handlers, such as Redis's, test the memory by overwriting every anonymous page for a moment, and make
   calls meanwhile. So the library's zeroed variables are in pages of its file, which they leave alone. */
SECTIONS
{
    .data.zeros : { *(.bss .bss.* COMMON) BYTE(0) }
}
INSERT AFTER .data;
