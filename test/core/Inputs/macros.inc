// Shorthand for the kernels in these tests. %wg is the warpgroup, %n and %m are parameters.
#define KERNEL(name, ...)                                                                          \
  .visible .entry name(.param .u32 n, .param .u32 m, .param .u64 data) __VA_ARGS__ {               \
  .reg .pred %p, %q, %more; .reg .b32 %t, %warp, %wg, %n, %m, %i, %x; .reg .b64 %data, %own;       \
  .reg .f32 %f<256>;                                                                               \
  ld.param.u32 %n, [n]; ld.param.u32 %m, [m]; ld.param.u64 %data, [data];                          \
  mov.u32 %t, %tid.x; shr.u32 %warp, %t, 5; shr.u32 %wg, %t, 7; mad.wide.u32 %own, %t, 16, %data;
#define END ret; }
#define BOUNDS(threads) .reqntid threads .minnctapersm 1
#define INC(count) setmaxnreg.inc.sync.aligned.u32 count;
#define DEC(count) setmaxnreg.dec.sync.aligned.u32 count;
#define IF(a, test, b, label) setp.test.u32 %p, a, b; @%p bra label;
#define SYNC bar.sync 0;
#define POLL(label, address) label: ld.volatile.global.u32 %x, [address]; IF(%x, eq, 0, label)
#define LOOP(label) mov.u32 %i, 0; label:
#define REPEAT(label, count) add.u32 %i, %i, 1; IF(%i, lt, count, label)
#define WORK st.global.u32 [%own], %t;

// HEAVY keeps 100 registers live at once.
#define TEN(step, d) step(d##0) step(d##1) step(d##2) step(d##3) step(d##4)                        \
  step(d##5) step(d##6) step(d##7) step(d##8) step(d##9)
#define HUNDRED(step) TEN(step, 10) TEN(step, 11) TEN(step, 12) TEN(step, 13) TEN(step, 14)        \
  TEN(step, 15) TEN(step, 16) TEN(step, 17) TEN(step, 18) TEN(step, 19)
#define LOAD(i) ld.volatile.global.f32 %f##i, [%own + i##0000];
#define STORE(i) st.volatile.global.f32 [%own + i##0000], %f##i;
#define HEAVY HUNDRED(LOAD) HUNDRED(STORE)

.version 8.0
.target sm_90a
.address_size 64
.shared .align 8 .b8 mailbox[16];
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 arguments);
#define PRINT { .param .b64 a; .param .b64 b; .param .b32 r; st.param.b64 [a], %data;              \
  st.param.b64 [b], %data; call.uni (r), vprintf, (a, b); }
