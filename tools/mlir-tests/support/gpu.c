// A stand-in for an NVIDIA GPU: the runtime that MLIR's host code calls, and the intrinsics that its kernels call.
// Each thread is a coroutine. A warp runs as far ahead as it can, and warps take turns in a changing order, so that a
// missing barrier shows. What PTX leaves undefined ends the process with a message.
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
#include <ucontext.h>

#define REQUIRE(holds, ...) ((holds) ? 0 : (fprintf(stderr, __VA_ARGS__), exit(1), 0))
enum { WARP = 32, MAX_THREADS = 1024, MAX_KERNELS = 4096, STACK = 1 << 18, PAGE = 1 << 16, SHARED = 48 << 10, DIRT = 0xa5 };

typedef union { uint32_t word; float single; _Float16 halves[2]; char *pointer; } Slot;
typedef void Entry(void **parameters);

static struct Thread {
  ucontext_t context;
  char *stack;
  enum { READY, AT_WARP, AT_BARRIER, DONE } state;
  const char *call; // The intrinsic in which it waits for its warp.
  Slot *in, *out;
} threads[MAX_THREADS];
static ucontext_t scheduler;
static struct { Entry *entry; void **parameters; int cluster, blocks, threads, block, thread; } now;
_Alignas(16) char gpu_shared[SHARED];

static void *map(size_t bytes, int file) {
  void *memory = mmap(0, bytes, PROT_READ | PROT_WRITE, file < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, file, 0);
  REQUIRE(memory != MAP_FAILED, "cannot map %zu bytes", bytes);
  return memory;
}

static int isUntouched(const char *from, const char *to) {
  while (from < to) if (*from++ != (char)DIRT) return 0;
  return 1;
}

// Threads

static void pause_as(int state) {
  threads[now.thread].state = state;
  swapcontext(&threads[now.thread].context, &scheduler);
}

static void start(void) {
  now.entry(now.parameters);
  pause_as(DONE);
}

static void run_warp(int first) {
  for (int hasRun = 1; hasRun;) {
    hasRun = 0;
    for (int i = first; i < first + WARP && i < now.threads; i++) {
      if (threads[i].state != READY) continue;
      now.thread = i, hasRun = 1;
      swapcontext(&scheduler, &threads[i].context);
    }
  }
}

static void run_block(void) {
  for (struct Thread *each = threads; each < threads + now.threads; each++) {
    if (!each->stack) each->stack = map(STACK, -1);
    getcontext(&each->context);
    each->context.uc_stack = (stack_t){.ss_sp = each->stack, .ss_size = STACK};
    makecontext(&each->context, start, 0);
  }
  int warps = (now.threads + WARP - 1) / WARP;
  do {
    for (int i = 0; i < now.threads; i++) threads[i].state = READY;
    for (int i = 0, first = rand() % warps; i < warps; i++) run_warp((first + i) % warps * WARP);
    for (int i = 0; i < now.threads; i++) {
      REQUIRE(threads[i].state != AT_WARP, "thread %d waits in %s for a lane that never comes", i, threads[i].call);
      REQUIRE(threads[i].state == threads[0].state, "not all threads reach a barrier");
    }
  } while (threads[0].state != DONE);
}

// Intrinsics

// The operands are the mask, the value, the distance or lane, and the bound, as in PTX's shfl.sync.
static void shuffle(const char *name, struct Thread *warp, uint32_t mask) {
  for (int lane = 0; lane < WARP; lane++) {
    if (!(mask >> lane & 1)) continue;
    int n = warp[lane].in[2].word & 31, bound = warp[lane].in[3].word, isUp = !!strstr(name, ".up");
    REQUIRE(bound < WARP, "%s has segments", name);
    int from = isUp ? lane - n : strstr(name, ".down") ? lane + n : strstr(name, ".bfly") ? lane ^ n : n;
    int isValid = isUp ? from >= bound : from <= bound;
    if (!isValid) from = lane;
    warp[lane].out[0].word = mask >> from & 1 ? warp[from].in[1].word : 0xa5a5a5a5;
    warp[lane].out[1].word = isValid;
  }
}

// Lane l holds elements 8l to 8l + 7 of a 16 by 16 matrix: a sum's row by row, and a factor's as they lay in memory.
static float element(Slot *fragment, int i, int isHalf) { return isHalf ? fragment[i / 2].halves[i % 2] : fragment[i].single; }
static void set_element(Slot *fragment, int i, int isHalf, float value) {
  if (isHalf) fragment[i / 2].halves[i % 2] = value;
  else fragment[i].single = value;
}

static void matrix(const char *name, struct Thread *warp) {
  int isHalf = !!strstr(name, ".f16"), isStore = !!strstr(name, ".store.");
  const char *layouts = strstr(name, ".mma.");
  for (int at = 0; at < 256; at++) {
    Slot *in = warp[at / 8].in, *out = warp[at / 8].out;
    int row = at / 16, column = at % 16;
    if (layouts) {
      float sum = element(in + 16, at % 8, isHalf);
      for (int k = 0; k < 16; k++) {
        int a = layouts[5] == 'r' ? row * 16 + k : k * 16 + row, b = layouts[9] == 'r' ? k * 16 + column : column * 16 + k;
        sum += element(warp[a / 8].in, a % 8, 1) * element(warp[b / 8].in + 8, b % 8, 1);
      }
      set_element(out, at % 8, isHalf, sum);
      continue;
    }
    int bytes = isHalf ? 2 : 4, stride = in[isStore ? 1 + 2 * bytes : 1].word;
    REQUIRE(in[0].pointer == warp->in[0].pointer, "the lanes differ on the address of %s", name);
    REQUIRE(((uintptr_t)in[0].pointer | stride * bytes) % 32 == 0, "the rows of %s are not aligned", name);
    int swaps = strstr(name, ".c.col") || strstr(name, ".d.col");
    char *place = in[0].pointer + bytes * (swaps ? column * stride + row : row * stride + column);
    if (isStore) set_element((Slot *)place, 0, isHalf, element(in + 1, at % 8, isHalf));
    else set_element(out, at % 8, isHalf, element((Slot *)place, 0, isHalf));
  }
}

static uint32_t special_register(const char *name) {
  const struct { const char *name; int value; } known[] = {
    {"tid.x", now.thread}, {"ntid.x", now.threads}, {"ctaid.x", now.block}, {"nctaid.x", now.blocks},
    {"tid.y", 0}, {"tid.z", 0}, {"ntid.y", 1}, {"ntid.z", 1}, {"laneid", now.thread % WARP},
    {"clusterid.x", now.block / now.cluster}, {"cluster.ctaid.x", now.block % now.cluster}, {"cluster.nctaid.x", now.cluster},
  };
  for (size_t i = 0; i < sizeof known / sizeof *known; i++) if (!strcmp(name, known[i].name)) return known[i].value;
  return REQUIRE(0, "unknown register %s", name);
}

void gpu_intrinsic(const char *name, Slot *in, Slot *out) {
  if (!strncmp(name, "read.ptx.sreg.", 14)) return (void)(out->word = special_register(name + 14));
  if (!strcmp(name, "barrier.cta.sync.aligned.all")) return pause_as(AT_BARRIER);
  int isShuffle = !strncmp(name, "shfl.sync.", 10), lane = now.thread % WARP;
  REQUIRE(isShuffle || !strncmp(name, "wmma.m16n16k16.", 15), "unknown intrinsic %s", name);
  struct Thread *own = threads + now.thread, *warp = own - lane;
  uint32_t mask = isShuffle ? in[0].word : ~0u;
  REQUIRE(mask >> lane & 1, "lane %d is not in the mask of its own %s", lane, name);
  own->call = name, own->in = in, own->out = out;
  for (int i = 0; i < WARP; i++) {
    int hasCome = i == lane || (now.thread - lane + i < now.threads && warp[i].state == AT_WARP && warp[i].call == name);
    if (mask >> i & 1 && !hasCome) return pause_as(AT_WARP);
  }
  isShuffle ? shuffle(name, warp, mask) : matrix(name, warp);
  for (int i = 0; i < WARP; i++) if (mask >> i & 1) warp[i].state = READY;
}

// CUDA's vprintf takes its values packed in memory, each aligned to its size.
int gpu_printf(const char *format, char *values) {
  for (size_t length, at = 0; *format; format += length) {
    length = *format == '%' ? strspn(format + 1, "0123456789.") + 2 : 1;
    char conversion[16] = {0}, letter = format[length - 1];
    memcpy(conversion, format, length);
    if (length == 1 || letter == '%') putchar(letter);
    else if (strchr("feg", letter)) at = (at + 7) / 8 * 8 + 8, printf(conversion, *(double *)(values + at - 8));
    else at += 4, printf(conversion, *(int32_t *)(values + at - 4));
  }
  return 0;
}

// The runtime. A stream does its work at once.

static struct { const char *name; Entry *entry; } kernels[MAX_KERNELS];
static int kernelCount, unfreed, unawaited, isStreamBusy, isLibraryBusy;

#include "cusparse.c"

static void enqueue(void) {
  REQUIRE(!isLibraryBusy, "work does not wait for the sparse product before it");
  isStreamBusy = 1;
}

void gpu_register(const char *name, Entry *entry) {
  REQUIRE(kernelCount < MAX_KERNELS, "too many kernels");
  kernels[kernelCount].name = name, kernels[kernelCount++].entry = entry;
}

// A memref's descriptor for the file whose name is the number.
intptr_t *gpu_argument(int number) {
  char name[16];
  sprintf(name, "%d", number);
  int file = open(name, O_RDWR);
  intptr_t *descriptor = calloc(5, sizeof *descriptor), bytes = lseek(file, 0, SEEK_END);
  descriptor[0] = descriptor[1] = bytes ? (intptr_t)map(bytes, file) : 0, descriptor[4] = 1;
  close(file);
  return descriptor;
}

void gpu_finish(void) {
  REQUIRE(!unfreed, "%d buffers were not freed", unfreed);
  REQUIRE(!unawaited, "the host did not wait for its work");
  REQUIRE(!hasLibrary, "the sparse library was left open");
}

void *mgpuModuleLoad(void *binary) { return binary; }
void mgpuModuleUnload(void) {}
void *mgpuStreamCreate(void) { return unawaited++, &unawaited; }
void mgpuStreamSynchronize(void *stream) {
  if (stream) unawaited--, isStreamBusy = 0;
  else isLibraryBusy = 0;
}
void mgpuStreamDestroy(void) {}

Entry *mgpuModuleGetFunction(void *module, const char *name) {
  for (int i = 0; i < kernelCount; i++) if (!strcmp(name, kernels[i].name)) return kernels[i].entry;
  return REQUIRE(0, "no kernel is named %s", name), NULL;
}

// A buffer is dirty, and ends within 32 bytes of a page that faults. Its size lies in the first page.
void *mgpuMemAlloc(size_t bytes) {
  REQUIRE(bytes > 0, "a buffer is empty");
  size_t whole = (bytes + PAGE - 1) / PAGE * PAGE;
  char *first = map(whole + 3 * PAGE, -1);
  first += -(uintptr_t)first % PAGE;
  mprotect(first + PAGE + whole, getpagesize(), PROT_NONE);
  memset(first, DIRT, PAGE + whole);
  *(size_t *)first = bytes, unfreed++;
  return first + PAGE + whole - (bytes + 31) / 32 * 32;
}

void mgpuMemFree(char *memory) {
  char *first = memory - (uintptr_t)memory % PAGE - PAGE, *end = memory + *(size_t *)first;
  int isClean = isUntouched(first + sizeof(size_t), memory) && isUntouched(end, end + -(uintptr_t)end % 32);
  REQUIRE(isClean, "a kernel wrote outside a buffer");
  mprotect(first, end - first, PROT_NONE), unfreed--;
}

void mgpuMemcpy(void *to, void *from, size_t bytes) { enqueue(), memcpy(to, from, bytes); }
void mgpuMemset16(uint16_t *to, uint16_t value, size_t count) { for (enqueue(); count--;) *to++ = value; }
void mgpuMemset32(uint32_t *to, uint32_t value, size_t count) { for (enqueue(); count--;) *to++ = value; }

void mgpuLaunchClusterKernel(Entry *entry, intptr_t cluster, intptr_t clusterY, intptr_t clusterZ, intptr_t blocks,
    intptr_t blocksY, intptr_t blocksZ, intptr_t count, intptr_t countY, intptr_t countZ, int32_t sharedBytes,
    void *stream, void **parameters) {
  REQUIRE(clusterY * clusterZ * blocksY * blocksZ * countY * countZ == 1, "a launch is not along x");
  REQUIRE(blocks > 0 && blocks % cluster == 0, "%ld blocks do not make clusters of %ld", blocks, cluster);
  REQUIRE(count <= MAX_THREADS && sharedBytes <= SHARED, "a block is too large");
  enqueue();
  now.entry = entry, now.parameters = parameters, now.cluster = cluster, now.blocks = blocks, now.threads = count;
  for (now.block = blocks - 1; now.block >= 0; now.block--) {
    memset(gpu_shared, DIRT, SHARED);
    run_block();
    REQUIRE(!sharedBytes || isUntouched(gpu_shared + sharedBytes, gpu_shared + SHARED), "a kernel wrote past its shared memory");
  }
}

void mgpuLaunchKernel(Entry *entry, intptr_t blocks, intptr_t blocksY, intptr_t blocksZ, intptr_t count, intptr_t countY,
    intptr_t countZ, int32_t sharedBytes, void *stream, void **parameters) {
  mgpuLaunchClusterKernel(entry, 1, 1, 1, blocks, blocksY, blocksZ, count, countY, countZ, sharedBytes, stream, parameters);
}
