// A warp-specialised kernel whose register requests ptxas drops, for want of a second launch bound.
// With __launch_bounds__(384, 1), or after regpool's repair, its tile stays in registers.
constexpr int TILE = 192;

extern "C" __global__ void __launch_bounds__(384)
    scale_tiles(float *tiles, const float *scales, int steps) {
  if (threadIdx.x < 128) {
    asm volatile("setmaxnreg.dec.sync.aligned.u32 40;");
    return;
  }
  asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
  float *mine = tiles + threadIdx.x * TILE, tile[TILE];
#pragma unroll
  for (int i = 0; i < TILE; i++)
    tile[i] = mine[i];
#pragma unroll 1
  for (int step = 0; step < steps; step++)
#pragma unroll
    for (int i = 0; i < TILE; i++)
      tile[i] *= scales[step];
#pragma unroll
  for (int i = 0; i < TILE; i++)
    mine[i] = tile[i];
}
