// Decides whether a graph's loop goes round: once before it, and at the end of each round. It is an
// image of its own, which a driver that has no such loops never loads. If `most` is negative,
// the host has set `rounds_left`.

extern "C" __global__ void kiln_test_loop(unsigned long long condition, const unsigned char* flag,
                                          long* rounds_left, long most, bool starts) {
  if (!starts) --*rounds_left;
  else if (most >= 0) *rounds_left = most;
#if CUDART_VERSION >= 12040
  cudaGraphSetConditional(condition, *flag != 0 && *rounds_left > 0);
#endif
}
