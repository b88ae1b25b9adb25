// Small loops in C. The comment on each gives the verdict that it must get, and the variables behind that.
#include <math.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { size = 1000, side = 40 };

double a[size], b[size], grid[side][side], other[side][side], total;
int keys[size], shuffled[size], bins[16], list[size], length, flag;
char text[size];

struct particle {
  float x, v;
  char is_alive, kind;
  unsigned seen : 1;
} particles[size];

struct node {
  struct node* next;
  double value;
};

void fill(void) {
  for (int i = 0; i < size; ++i) {  // parallel
    a[i] = sin(i);
    b[i] = i % 7 + 1;
    keys[i] = i * i % 16;
    shuffled[i] = i * 7 % size;
  }
}

void independent(double* x, const double* y, int n) {
  for (int i = 0; i < n; ++i) x[i] += 2 * y[i];                   // parallel
  for (int i = n; i-- > 0;) x[i] = y[shuffled[i]];                // parallel
  for (int i = 0; i < n; ++i) x[shuffled[i]] += y[i];             // parallel
  for (int i = 1; i < n - 1; i += 2) x[i] = x[i - 1] + x[i + 1];  // parallel
  for (int i = 0; i < n / 2; ++i) x[i] = x[i + n / 2];            // parallel
  for (double* at = x; at != x + n; ++at) *at = -*at;             // parallel
  for (int i = 0, j = n - 1; i < j; ++i, --j) {                   // parallel
    const double kept = x[i];
    x[i] = x[j];
    x[j] = kept;
  }
  int at = 0;
  while (at < n) x[at++] += 1;  // parallel
  do {                          // parallel
    x[--at] *= 0.5;
  } while (at > 0);
}

void narrow_elements(void) {
  for (int i = 0; i < size - 1; ++i) text[i] = (char)('a' + i % 26);  // parallel
  for (int i = 0; i < size - 1; ++i) text[i] ^= 32;                   // parallel
  for (int i = 1; i < size - 1; ++i) text[i] ^= text[i - 1] & 1;      // sequential text
  for (int i = 0; i < size; ++i) {                                    // parallel
    particles[i].x += particles[i].v;
    particles[i].is_alive = 1;
    particles[i].seen = 1;
  }
  for (int i = 1; i < size; ++i) particles[i].kind = particles[i - 1].is_alive;  // parallel
  for (size_t i = 0; i < strlen(text); ++i) list[i] = (unsigned char)text[i];    // parallel
}

static double with_local_scratch(int i) {
  double scratch[8];
  for (int k = 0; k < 8; ++k) scratch[k] = i + k;  // parallel
  return scratch[keys[i] % 8];
}

void scratch_space(void) {
  for (int i = 0; i < size; ++i) a[i] = with_local_scratch(i);  // parallel
  for (int i = 0; i < size; ++i) {                              // parallel
    double* const block = calloc(i % 2 == 0 ? 4 : 400, sizeof *block);
    block[keys[i] % 4] += i;
    a[i] = block[1];
    free(block);
  }
  for (int i = 0; i < size; ++i) {  // parallel
    double varying[keys[i] + 1];
    memset(varying, 0, sizeof varying);
    varying[keys[i] / 2] += 1;
    a[i] = varying[0];
  }
  double shared[8];
  for (int i = 0; i < size; ++i) {                     // parallel shared
    for (int k = 0; k < 8; ++k) shared[k] = b[i] * k;  // parallel
    a[i] = shared[keys[i] % 8];
  }
  for (int i = 0; i < size; ++i) {  // parallel
    if (keys[i] == 4) continue;
    if (a[i] > 1e9) exit(EXIT_FAILURE);
    a[i] = b[i];
  }
}

#define FOR_EACH_CELL(i, j)          \
  for (int i = 1; i < side - 1; ++i) \
    for (int j = 1; j < side - 1; ++j)

void nests(void) {
  FOR_EACH_CELL(i, j) grid[i][j] = i * j;                                                // parallel
  for (int step = 0; step < 4; ++step) {                                                 // sequential grid
    for (int i = 1; i < side - 1; ++i) {                                                 // parallel
      for (int j = 1; j < side - 1; ++j) other[i][j] = grid[i - 1][j] + grid[i][j + 1];  // parallel
    }
    memcpy(grid, other, sizeof grid);
  }
  for (int i = 1; i < side; ++i) {                                   // sequential grid
    for (int j = 0; j < side; ++j) grid[i][j] = grid[i - 1][j] / 2;  // parallel
  }
  for (int i = 0; i < side; ++i) {                                // parallel
    for (int j = 1; j < side; ++j) grid[i][j] += grid[i][j - 1];  // sequential grid
  }
  for (int i = 0; i < side; ++i) {                             // parallel
    for (int j = 0; j < side; ++j) a[i] += grid[i][j] * b[j];  // reduction a
  }
  for (int j = 0; j < side; ++j) {                             // reduction a
    for (int i = 0; i < side; ++i) a[i] += grid[i][j] * b[j];  // parallel
  }
  for (int i = 0; i < side; ++i) {        // atomic a
    for (int j = i + 1; j < side; ++j) {  // reduction a
      a[i] += b[j];
      a[j] -= b[i];
    }
  }
  int cell = 0;
  for (int i = 0; i < 20; ++i) {                            // parallel
    for (int j = 0; j < side; ++j) a[cell++] = grid[i][j];  // parallel
  }
}

double reductions(int n) {
  double sum = 0;
  double product = 1;
  double least = 1e9;
  double most = 0;
  int count = 0;
  int where = 0;
  int mask = 0;
  int all = 1;
  for (int i = 0; i < n; ++i) sum += a[i] * b[i];                // reduction sum
  for (int i = 0; i < n; ++i) sum = sum + a[i] - b[i];           // reduction sum
  for (int i = 0; i < n; ++i) total += a[i];                     // reduction total
  for (int i = 0; i < n; ++i) product *= 1 + a[i] * 1e-9;        // reduction product
  for (int i = 0; i < n; ++i) most = fmax(most, a[i]);           // reduction most
  for (int i = 0; i < n; ++i) most = b[i] > most ? b[i] : most;  // reduction most
  for (int i = 0; i < n; ++i) mask ^= keys[i];                   // reduction mask
  for (int i = 0; i < n; ++i) all = all && b[i] > 0;             // reduction all
  for (int i = 0; i < n; ++i) {                                  // reduction count
    if (keys[i] > 3) ++count;
  }
  for (int i = 0; i < n; ++i) {  // reduction least where
    if (a[i] < least) {
      least = a[i];
      where = i;
    }
  }
  for (int i = 0; i < n; ++i) {  // reduction flag
    if (keys[i] == 9) flag = 1;
  }
  for (int i = 0; i < side; ++i) {                     // reduction sum
    for (int j = 0; j < side; ++j) sum += grid[i][j];  // reduction sum
  }
  return sum + product + least + most + count + where + mask + all;
}

void atomics(int n) {
  for (int i = 0; i < n; ++i) ++bins[keys[i]];   // atomic bins
  for (int i = 0; i < n; ++i) a[i / 3] += b[i];  // atomic a
  for (int i = 0; i < n - 1; ++i) {              // atomic a
    a[i] -= b[i];
    a[i + 1] += b[i];
  }
  for (int i = 0; i < n; ++i) {  // atomic a
    if (b[i] > a[keys[i]]) a[keys[i]] = b[i];
  }
  for (int i = 0; i < n; ++i) a[i == 700 ? 3 : i] += 1;  // atomic a
  for (int i = 0; i < n; ++i) {                          // atomic length
    if (keys[i] == 1) list[length++] = i;
  }
  int* rows[2] = {list, shuffled};
  length = 0;
  for (int i = 0; i < n; ++i) {  // atomic length
    if (keys[i] == 1) rows[length++ / size][i] = i;
  }
}

double through_memory(double* x, const double* alias, int n) {
  for (int i = 1; i < n; ++i) x[i] = x[i - 1] / 2 + b[i];       // sequential x
  for (int i = 1; i < n; ++i) x[i] += x[i - 1];                 // sequential x
  for (int i = 0; i < n - 1; ++i) x[i] = x[i + 1];              // sequential x
  for (int i = 0; i < n - 1; ++i) x[i] = x[i] + x[i + 1];       // sequential x
  for (int i = 1; i < n; ++i) x[i] = alias[i - 1];              // sequential alias
  for (int i = 0; i < n; ++i) x[keys[i]] = b[i];                // sequential x
  for (int i = 0; i < n; ++i) x[i] = i == n - 1 ? x[0] : b[i];  // sequential x
  for (int i = 0; i < n; ++i) x[keys[i]] = x[keys[i]] / 2 + 1;  // sequential x
  for (int i = 0; i < n; ++i) {                                 // sequential bins
    bins[keys[i]] += 1;
    list[i] = bins[keys[i]];
  }
  for (int i = 0; i < n; ++i) {  // sequential x
    x[keys[i]] += 1;
    x[keys[n - 1 - i]] *= 0.5;
  }
  for (int i = 0; i < n - 2; ++i) memcpy(&x[i + 1], &x[i], sizeof *x);  // sequential x
  for (int i = 0; i < n; ++i) {                                         // sequential x
    const double first = x[0];
    if (i == n - 1) x[0] = first + b[i] * first;
    list[i] = (int)first;
  }
  return x[0];
}

static unsigned next_random(unsigned* state) { return *state = *state * 1664525U + 1013904223U; }

double through_registers(int n) {
  double running = 0;
  double previous = 0;
  unsigned seed = 1;
  int kept = 0;
  for (int i = 0; i < n; ++i) a[i] = running += b[i];          // sequential running
  for (int i = 0; i < n; ++i) running = running * 0.5 + b[i];  // sequential running
  for (int i = 0; i < n; ++i) running = b[i] - running;        // sequential running
  for (int i = 0; i < n; ++i) a[i] = next_random(&seed) % 9;   // sequential seed
  for (int i = 0; i < n; ++i) {                                // sequential previous
    a[i] = b[i] - previous;
    previous = b[i];
  }
  for (int i = 0; i < n; ++i) {  // sequential kept
    if (keys[i] == 4) list[kept++] = i;
  }
  for (int i = 0; i < n; ++i) {  // sequential running
    running += b[i];
    if (keys[i] == 0) running = 0;
  }
  return running;
}

void set_elsewhere(int i, int* value) __attribute__((weak));
void set_elsewhere(int i, int* value) { *value = keys[i]; }

void steps_from_scratch_space(int n) {
  int offset = 0;
  int width = 0;
  for (int i = 0; i < n; ++i) {  // sequential offset
    set_elsewhere(i, &width);
    list[i] = offset;
    offset += width;
  }
  offset = 0;
  for (int i = 0; i < side; ++i) {  // sequential offset
    set_elsewhere(i, &width);
    for (int k = 0; k < width; ++k) a[offset++] = i;
  }
  double position = 0;
  double velocity[2];
  for (int i = 0; i < n - 1; ++i) {  // sequential position
    for (int k = 0; k < 2; ++k) velocity[k] = b[i + k];
    a[i] = position += velocity[0];
  }
}

double following_the_order(int n) {
  double most = 0;
  double sum = 0;
  for (int i = 0; i < n; ++i) {  // sequential most
    int is_record = 0;
    if (b[i] > most) {
      most = b[i];
      is_record = 1;
    }
    list[i] = is_record;
  }
  for (int i = 0; i < n; ++i) {  // sequential most
    if (2 * b[i] > most) {
      most = 2 * b[i];
      ++flag;
    }
  }
  for (int i = 0; i < n; ++i) {  // sequential most
    if (3 * b[i] > most) {
      most = 3 * b[i];
      sum += b[i] * a[i];
    }
  }
  length = 0;
  for (int i = 0; i < n; ++i) {  // sequential length
    if (keys[i] == 1) a[i] = b[length++];
  }
  for (int i = 0; i < n; ++i) list[i] = __atomic_fetch_add(&length, 1, __ATOMIC_RELAXED);  // atomic length
  for (int i = 1; i < n; ++i) b[i] = 1 + modf(a[i - 1] + 1.5, &a[i]);                      // sequential a
  return most + sum;
}

static jmp_buf way_out;

double uncounted(int n) {
  struct node nodes[side];
  for (int i = 0; i < side; ++i) nodes[i] = (struct node){i + 1 < side ? &nodes[i + 1] : NULL, i};  // parallel
  for (struct node* at = nodes; at != NULL; at = at->next) total += at->value;                      // sequential at
  double guess = n;
  while (guess * guess - n > 1e-9) guess = (guess + n / guess) / 2;  // sequential guess
  for (int i = 0; i < n; ++i) {                                      // sequential
    if (shuffled[i] == 700) break;
    a[i] = 0;
  }
  if (setjmp(way_out) != 0) return total;
  for (int i = 0; i < n; ++i) {  // sequential
    if (shuffled[i] == 700) longjmp(way_out, 1);
    a[i] = 1;
  }
  return guess;
}

static int by_value(const void* first, const void* second) { return *(const int*)first - *(const int*)second; }
static double halved(double x) { return x / 2; }
static double tallied(double x) { return total = total / 2 + x; }

void calls(double (*pure)(double), double (*stateful)(double), int once) {
  for (int i = 0; i < size; ++i) a[i] = pure(b[i]);                                // parallel
  for (int i = 0; i < size; ++i) a[i] = stateful(b[i]);                            // sequential total
  for (int i = 0; i < size; ++i) a[i] = pow(b[i], 1.5) + exp(-b[i]);               // parallel
  for (int i = 0; i < size; ++i) a[i] = rand();                                    // sequential rand
  for (int i = 0; i < 3; ++i) printf("%d\n", keys[i]);                             // sequential printf
  for (int i = 0; i < size; i += 10) qsort(&keys[i], 10, sizeof *keys, by_value);  // unknown qsort
  for (int i = 0; i < once; ++i) a[i] = b[i];                                      // unknown
}

void reading(void) {
  FILE* const empty = tmpfile();
  if (empty == NULL) return;
  for (int i = 0; i < 3; ++i) keys[i] = fscanf(empty, " ");  // sequential fscanf
  if (fclose(empty) != 0) abort();
}

int main(int argc, char** argv) {
  const int n = argv[0] != NULL ? size : argc;
  fill();
  independent(a, b, n);
  narrow_elements();
  scratch_space();
  nests();
  atomics(n);
  printf("%g\n", reductions(n) + through_memory(a, a, n) + through_registers(n) + uncounted(n));
  steps_from_scratch_space(n);
  printf("%g\n", following_the_order(n));
  calls(halved, tallied, argc);
  reading();
  return 0;
}
