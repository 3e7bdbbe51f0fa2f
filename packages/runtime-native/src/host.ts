// The part of the runtime that is itself C: memory, and the threads that run a list of launches.
import type { Loader } from "./library.js";

/** The most threads that run one launch. */
export const MAX_THREADS = 256;

/** How many slots of 8 bytes describe a launch, before its arguments. See `launch` below. */
export const HEADER_SLOTS = 6;

const SOURCE = `
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

typedef struct {
  union { void (*entry)(const void *, int, int, char *); double slot; };
  double points, chunks, threads, scratch_stride, argument_count;
  double arguments[];
} launch;

// Long enough to span the gaps between the runs of a step, since waking takes tens of microseconds.
#define SPIN_SECONDS 0.0005
#define HUGE_PAGE (2 << 20)

// From the top: the launch's number, how many threads may work on it, and how many of its chunks are unclaimed. The
// launch changes only when all its chunks are finished, so a thread that has claimed one may read it.
static _Alignas(128) atomic_ullong ticket;
#define CHUNKS_OF(ticket) ((int)((ticket) & 0xffff))
#define THREADS_OF(ticket) ((int)((ticket) >> 16 & 0xffff))
static _Alignas(128) atomic_int unfinished;
static _Alignas(128) const launch *current;
static char *scratch;

// Each has its own bell, so that a small launch wakes no more than it can use. The calling thread is number 0.
static struct { pthread_t id; pthread_cond_t bell; atomic_int is_asleep; } workers[${MAX_THREADS}];
static int threads_started = 1;
static atomic_int stopping;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static int has_work(unsigned long long seen, int thread) { return CHUNKS_OF(seen) > 0 && thread < THREADS_OF(seen); }

// For each thread's share of the chunks, the attempts to take one from it.
static struct { _Alignas(64) atomic_int count; } taken[${MAX_THREADS}];

// The chunk for a thread that holds a ticket, and so is sure of one. Each thread goes through a share of its own first:
// memory is fetched ahead only for a thread that reads on from where it was.
static int take_chunk(int thread, int threads, int chunks) {
  for (int share = thread;; share = (share + 1) % threads) {
    int chunk = share * chunks / threads + taken[share].count++;
    if (chunk < (share + 1) * chunks / threads) return chunk;
  }
}

static void claim_chunks(int thread) {
  for (unsigned long long seen = ticket; has_work(seen, thread);) {
    if (!atomic_compare_exchange_weak(&ticket, &seen, seen - 1)) continue;
    long long points = current->points, chunks = current->chunks, chunk = take_chunk(thread, THREADS_OF(seen), chunks);
    char *own = scratch + thread * (size_t)current->scratch_stride;
    current->entry(current->arguments, chunk * points / chunks, (chunk + 1) * points / chunks, own);
    unfinished--;
    seen = ticket;
  }
}

// One turn of a wait. Now and then it offers the core, in case the thread that is waited for needs it.
static void relax(unsigned turn) {
  if (turn % 256 == 255) sched_yield();
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#endif
}

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec + time.tv_nsec * 1e-9;
}

static void *serve(void *argument) {
  int thread = (int)(size_t)argument;
  while (!stopping) {
    claim_chunks(thread);
    double deadline = now() + SPIN_SECONDS;
    for (unsigned turn = 1; !has_work(ticket, thread) && (turn % 64 || now() < deadline); turn++) relax(turn);
    if (has_work(ticket, thread)) continue;
    pthread_mutex_lock(&lock);
    workers[thread].is_asleep = 1;
    // Any ring ends the sleep: a worker that wakes too late for one launch then spins for the next.
    if (!has_work(ticket, thread) && !stopping) pthread_cond_wait(&workers[thread].bell, &lock);
    workers[thread].is_asleep = 0;
    pthread_mutex_unlock(&lock);
  }
  return 0;
}

static void wake(int threads) {
  for (int thread = 1; thread < threads && thread < threads_started; thread++) {
    if (!workers[thread].is_asleep) continue;
    pthread_mutex_lock(&lock);
    pthread_cond_signal(&workers[thread].bell);
    pthread_mutex_unlock(&lock);
  }
}

// The calling thread works too, so a worker that is asleep or could not start only makes the launch slower.
static void share(const launch *next) {
  for (; threads_started < next->threads; threads_started++) {
    pthread_cond_init(&workers[threads_started].bell, 0);
    if (pthread_create(&workers[threads_started].id, 0, serve, (void *)(size_t)threads_started)) break;
  }
  current = next;
  unfinished = next->chunks;
  for (int share = 0; share < next->threads; share++) atomic_store_explicit(&taken[share].count, 0, memory_order_relaxed);
  ticket = ((ticket >> 32) + 1) << 32 | (unsigned long long)next->threads << 16 | (unsigned long long)next->chunks;
  wake(next->threads);
  claim_chunks(0);
  for (unsigned turn = 0; unfinished; turn++) relax(turn);
}

// The workers must not outlive their code, which is unloaded when the JavaScript thread that loaded it ends.
__attribute__((destructor)) static void stop(void) {
  stopping = 1;
  wake(threads_started);
  for (int thread = 1; thread < threads_started; thread++) pthread_join(workers[thread].id, 0);
}

void weft_run(const launch *next, int count, char *memory) {
  scratch = memory;
  for (; count > 0; count--, next = (const launch *)(next->arguments + (int)next->argument_count)) {
    if (next->threads > 1) share(next);
    else next->entry(next->arguments, 0, next->points, scratch);
  }
}

void *weft_allocate(size_t bytes) {
  void *address;
  if (posix_memalign(&address, bytes >= 2 * HUGE_PAGE ? HUGE_PAGE : 64, bytes)) return 0;
#ifdef MADV_HUGEPAGE
  if (bytes >= 2 * HUGE_PAGE) madvise(address, bytes, MADV_HUGEPAGE);
#endif
  return address;
}

void weft_free(void *address) { free(address); }

void weft_copy(void *to, const void *from, size_t bytes) { memcpy(to, from, bytes); }
`;

/** The host's functions. An address is a bigint. */
export interface Host {
  /** Runs `count` launches that lie end to end, and returns when they are done. */
  run(launches: Float64Array, count: number, scratch: bigint | null): void;
  /** Memory that begins a cache line, or null if there is none. */
  allocate(bytes: number): bigint | null;
  free(address: bigint): void;
  copy(to: bigint | ArrayBufferView, from: bigint | ArrayBufferView, bytes: number): void;
}

let host: Host | undefined;

/** The host, which all the devices of one JavaScript thread share: their launches never overlap. */
export function loadHost(load: Loader): Host {
  if (!host) {
    const library = load("the runtime", SOURCE, { needsLibc: true });
    host = {
      run: library.func("void weft_run(const void *launches, int count, void *scratch)"),
      allocate: library.func("void *weft_allocate(size_t bytes)"),
      free: library.func("void weft_free(void *address)"),
      copy: library.func("void weft_copy(void *to, const void *from, size_t bytes)"),
    };
  }
  return host;
}
