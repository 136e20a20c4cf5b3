/* Start-up for QEMU's mps2-an386, which loads the image into memory itself. Its exit status is the self-test's. */
#include "cirl_model.h"

static void leave(int status)
{
    const int block[2] = {0x20026, status}; /* semihosting's SYS_EXIT_EXTENDED */
    __asm__ volatile("mov r1, %0; movs r0, #0x20; bkpt 0xab" : : "r"(block) : "r0", "r1", "memory");
}

static void fault(void) { leave(99); }

void reset(void)
{
    *(volatile unsigned *)0xE000ED88 |= 0xFu << 20; /* turn the floating-point unit on */
    __asm__ volatile("dsb; isb");
    leave(cirl_self_test());
}

__attribute__((section(".vectors"), used)) static void (*const vectors[])(void) = {
    (void (*)(void))0x20010000, reset, fault, fault};
