# Writes decoded.json: for each type, two blocks of random bytes and what the `gguf` package decodes them to.
import base64, json, pathlib
import numpy as np
from gguf import GGML_QUANT_SIZES, GGMLQuantizationType, quants

random = np.random.default_rng(1)
cases = {}
for name in "F32 F16 BF16 Q4_0 Q4_1 Q5_0 Q5_1 Q8_0 Q2_K Q3_K Q4_K Q5_K Q6_K IQ4_NL".split():
    kind = GGMLQuantizationType[name]
    size, length = GGML_QUANT_SIZES[kind]
    while True:
        data = random.integers(0, 256, (1, length * (2 if size > 1 else 32)), dtype=np.uint8)
        with np.errstate(all="ignore"):
            values = quants.dequantize(data, kind).astype("<f4")
        if np.isfinite(values).all():
            break
    cases[name] = {"bytes": base64.b64encode(data).decode(), "float32": base64.b64encode(values).decode()}
pathlib.Path(__file__).with_name("decoded.json").write_text(json.dumps(cases, indent=2) + "\n")
