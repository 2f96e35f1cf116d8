#ifndef PART_H
#define PART_H

#ifdef __cplusplus
extern "C"
#endif
    void
    part_run(void (*callback)(void));

#endif
