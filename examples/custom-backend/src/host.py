"""Carries out the runtime's calls. A buffer is its bytes or, if the kernel that wrote it failed, the error."""
import base64, functools, itertools, json, sys
from prelude import CODES

memory = {}

@functools.lru_cache(maxsize=4096)
def compiled(source):
    exec(source, scope := {})
    return scope["kernel"]

def view(data, dtype):
    if type(data) is str: raise RuntimeError(data)
    return memoryview(data).cast(CODES[dtype])

def run(source, buffers, scalars, lengths, grid):
    try:
        kernel = compiled(source)
        arguments = [view(memory[id], dtype) for id, dtype, _ in buffers]
        arguments += [view(base64.b64decode(data), dtype)[0] for data, dtype in scalars]
        arguments += [[0] * length for length in lengths]
        for point in itertools.product(*map(range, grid)):
            kernel(*arguments, *point)
    except Exception as error:
        memory.update({id: repr(error) for id, _, written in buffers if written})

def alloc(id, size): memory[id] = bytearray(size)
def free(id): del memory[id]
def write(id, data): memory[id] = bytearray(base64.b64decode(data))
def read(id):
    answer = {"error": memory[id]} if type(memory[id]) is str else {"data": base64.b64encode(memory[id]).decode()}
    print(json.dumps(answer), flush=True)

for call, *operands in map(json.loads, sys.stdin):
    globals()[call](*operands)
