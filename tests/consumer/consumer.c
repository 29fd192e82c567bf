/* Calls the table's row from C, by its function and by its name. */
#include <mine_patterns.h>
#include <stdio.h>

int main(void) {
  float x[] = {-5, 0.5F, 5}, y[3], low = 0, high = 0.25F;
  const kiln_array in = {x, 3, KILN_F32, KILN_CPU}, out = {y, 3, KILN_F32, KILN_CPU};
  const kiln_array arguments[] = {
      out, {&low, 1, KILN_F32, KILN_CPU}, {&high, 1, KILN_F32, KILN_CPU}, in};
  if (mine_clamp_f32(NULL, in, -1, 1, out) || kiln_run(NULL, "mine::clamp", arguments, 4)) {
    puts(kiln_last_error());
    return 1;
  }
  printf("%g %g %g, %g %g %g\n", y[0], y[1], y[2], x[0], x[1], x[2]);
  return 0;
}
