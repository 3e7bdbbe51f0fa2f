// A stand-in for cuSPARSE, behind the functions of MLIR's CUDA runtime. It is a part of gpu.c. As that runtime does, it
// adds each product to what the result holds, and works on the default stream. What cuSPARSE leaves undefined ends the process.

enum { FLOAT32 = 0, FLOAT64 = 1, INDEX32 = 2, TRANSPOSE = 1, WORKSPACE = 96 };

typedef struct { intptr_t rows, columns, count; int32_t *pointers, *indices; void *values; int32_t type; } Matrix;

static int hasLibrary;

void mgpuCreateSparseEnv(void) { REQUIRE(!hasLibrary++, "the sparse library is opened twice"); }
void mgpuDestroySparseEnv(void) { REQUIRE(hasLibrary--, "the sparse library is not open"); }

static Matrix *handle(Matrix matrix) {
  REQUIRE(matrix.type == FLOAT32 || matrix.type == FLOAT64, "the sparse library has no type %d", matrix.type);
  unfreed++;
  return memcpy(malloc(sizeof matrix), &matrix, sizeof matrix);
}

Matrix *mgpuCreateDnMat(intptr_t rows, intptr_t columns, void *values, int32_t type) {
  return handle((Matrix){rows, columns, .values = values, .type = type});
}
Matrix *mgpuCreateDnVec(intptr_t size, void *values, int32_t type) { return mgpuCreateDnMat(size, 1, values, type); }
Matrix *mgpuCreateCsr(intptr_t rows, intptr_t columns, intptr_t count, int32_t *pointers, int32_t *indices, void *values,
    int32_t pointerType, int32_t indexType, int32_t type) {
  REQUIRE(pointerType == INDEX32 && indexType == INDEX32, "the indices are not int32");
  return handle((Matrix){rows, columns, count, pointers, indices, values, type});
}

void mgpuDestroySpMat(Matrix *matrix) { free(matrix), unfreed--; }
void mgpuDestroyDnMat(Matrix *matrix) { mgpuDestroySpMat(matrix); }
void mgpuDestroyDnVec(Matrix *matrix) { mgpuDestroySpMat(matrix); }

static double get(Matrix *m, intptr_t at) { return m->type == FLOAT32 ? ((float *)m->values)[at] : ((double *)m->values)[at]; }
static void add(Matrix *m, intptr_t at, double term) {
  if (m->type == FLOAT32) ((float *)m->values)[at] += term;
  else ((double *)m->values)[at] += term;
}

static void multiply(int isSampled, Matrix *sparse, Matrix *perRow, Matrix *perColumn, int32_t type) {
  intptr_t width = perRow->columns;
  REQUIRE(hasLibrary, "the sparse library is not open");
  REQUIRE(!isStreamBusy, "a sparse product does not wait for the work before it");
  REQUIRE(perRow->rows == sparse->rows && perColumn->rows == sparse->columns && perColumn->columns == width, "sizes differ");
  REQUIRE(sparse->type == type && perRow->type == type && perColumn->type == type, "types differ");
  REQUIRE(sparse->pointers[0] == 0 && sparse->pointers[sparse->rows] == sparse->count, "the pointers miss some values");
  for (intptr_t row = 0; row < sparse->rows; row++) {
    for (int32_t at = sparse->pointers[row]; at < sparse->pointers[row + 1]; at++) {
      intptr_t column = sparse->indices[at];
      for (int32_t other = sparse->pointers[row]; other < at; other++) {
        REQUIRE(sparse->indices[other] != column, "row %ld repeats column %ld", row, column);
      }
      for (intptr_t i = 0; i < width; i++) {
        double factor = get(perColumn, column * width + i);
        if (isSampled) add(sparse, at, get(perRow, row * width + i) * factor);
        else add(perRow, row * width + i, get(sparse, at) * factor);
      }
    }
  }
  isLibraryBusy = 1;
}

intptr_t mgpuSpMVBufferSize(void) { return 0; }
intptr_t mgpuSpMMBufferSize(void) { return WORKSPACE; }
intptr_t mgpuSDDMMBufferSize(void) { return WORKSPACE; }

void mgpuSpMV(int32_t mode, Matrix *a, Matrix *x, Matrix *y, int32_t type) {
  REQUIRE(!mode, "spmv is transposed");
  multiply(0, a, y, x, type);
}

void mgpuSpMM(int32_t modeA, int32_t modeB, Matrix *a, Matrix *b, Matrix *c, int32_t type, char *workspace) {
  REQUIRE(!modeA && !modeB, "spmm is transposed");
  memset(workspace, 0, WORKSPACE);
  multiply(0, a, c, b, type);
}

void mgpuSDDMM(int32_t modeA, int32_t modeB, Matrix *a, Matrix *b, Matrix *c, int32_t type, char *workspace) {
  REQUIRE(!modeA && modeB == TRANSPOSE, "sddmm does not transpose just its second factor");
  memset(workspace, 0, WORKSPACE);
  multiply(1, c, a, b, type);
}
