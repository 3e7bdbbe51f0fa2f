// What the processor can do with the instructions that Wasm has everywhere: 128-bit vectors, and no fused multiply-add.
// `limits THREADS` prints the best GFLOP/s. `limits THREADS READS WRITES BYTES` prints the best GB/s of a loop that
// reads so many arrays and writes so many, which together have BYTES.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef float vector __attribute__((vector_size(16)));
enum { TRIES = 40, TURNS = 1 << 21, CHAINS = 6, STREAMS = 4 };

static int threads, reads, writes;
static long length;
static vector *arrays[3];
static pthread_barrier_t barrier;
static volatile float one = 1, sink;

static void compute(void) {
  vector factor = {one, one, one, one}, sums[CHAINS], products[CHAINS];
  for (int c = 0; c < CHAINS; c++) sums[c] = products[c] = factor * (one + c);
  for (long turn = 0; turn < TURNS; turn++) {
#pragma GCC unroll 8
    for (int c = 0; c < CHAINS; c++) sums[c] += factor, products[c] *= factor;
  }
  for (int c = 0; c < CHAINS; c++) sink = sums[c][0] + products[c][0];
}

// Reading goes fastest from several places at once.
static void stream(long thread) {
  long share = length / threads, first = thread * share;
  vector *a = arrays[0] + first, *b = arrays[reads - 1] + first, sums[STREAMS] = {0};
  if (writes) {
    vector *out = arrays[reads] + first;
    for (long i = 0; i < share; i++) out[i] = a[i] + b[i];
    return;
  }
  for (long i = 0; i < share / STREAMS; i++) {
#pragma GCC unroll 8
    for (int s = 0; s < STREAMS; s++) sums[s] += a[s * (share / STREAMS) + i];
  }
  for (int s = 0; s < STREAMS; s++) sink = sums[s][0];
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e9 + time.tv_nsec;
}

static void *work(void *thread) {
  double best = 1e18;
  for (int i = 0; i < TRIES; i++) {
    pthread_barrier_wait(&barrier);
    double start = now();
    if (reads) stream((long)thread);
    else compute();
    pthread_barrier_wait(&barrier);
    if (now() - start < best) best = now() - start;
  }
  double done = reads ? 16.0 * length * (reads + writes) : 8.0 * CHAINS * TURNS * threads;
  if (!thread) printf("%f\n", done / best);
  return NULL;
}

int main(int count, char **arguments) {
  threads = atoi(arguments[1]);
  if (count > 2) {
    reads = atoi(arguments[2]), writes = atoi(arguments[3]);
    length = atol(arguments[4]) / 16 / (reads + writes);
    for (int i = 0; i < reads + writes; i++) arrays[i] = memset(malloc(16 * length), 0x3c, 16 * length);
  }
  pthread_barrier_init(&barrier, NULL, threads);
  pthread_t others[threads];
  for (long thread = 1; thread < threads; thread++) pthread_create(&others[thread], NULL, work, (void *)thread);
  work(NULL);
}
