/* The shape of the relays in place, for both C and assembly: see stack/tail_calls.h. */
#ifndef CYGPROF_ARCH_X86_64_RELAYS_H
#define CYGPROF_ARCH_X86_64_RELAYS_H

#define ARCH_IN_PLACE_COUNT 1024
#define ARCH_IN_PLACE_BYTES 16
#define ARCH_IN_PLACE_RETURN 4 /* how far into one its call returns */

#endif
