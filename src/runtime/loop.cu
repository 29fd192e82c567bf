// Decides whether a graph's loop goes round: once before it, and at the end of each round. It is an
// image of its own, which a driver that has no such loops never loads.

extern "C" __global__ void kiln_test_loop(unsigned long long condition, const unsigned char* flag,
                                          long* rounds, long most, bool starts) {
  *rounds = starts ? 0 : *rounds + 1;
#if CUDART_VERSION >= 12040
  cudaGraphSetConditional(condition, *flag != 0 && *rounds < most);
#endif
}
