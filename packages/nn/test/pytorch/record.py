"""Records what PyTorch does with the layers, options and optimizers that the shared cases leave out.

    python record.py > cases.jsonl        the cases that the tests run
    python record.py 50 > cases.jsonl     and 50 rounds of random convolutions, pools and resizings

Everything is float64. Gradients are those of the sum of each float output times sin(1), sin(2) and so on.
"""
import json, math, random, re, sys
import torch
from torch import nn
from torch.nn import functional as F

torch.set_default_dtype(torch.float64)
torch.manual_seed(0)
random.seed(0)

camel = lambda name: re.sub(r"_([a-z0-9])", lambda match: match[1].upper(), name)
x = lambda *shape: torch.randn(shape).round(decimals=2).requires_grad_()
fixed = lambda *shape: x(*shape).detach()
share = lambda *shape: (torch.rand(shape) * 0.9 + 0.05).round(decimals=2).requires_grad_()
given = lambda data: torch.tensor(data).requires_grad_()


def encode(value):
    if isinstance(value, torch.Tensor):
        leaf = {"requiresGrad": True} if value.is_leaf and value.requires_grad else {}
        return {"dtype": str(value.dtype)[6:], "shape": list(value.shape), "data": encode(value.flatten().tolist()), **leaf}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, float):
        return float(f"{value:.10g}") if math.isfinite(value) else json.dumps(value)
    return value


options_of = lambda options: {camel(key): encode(value) for key, value in options.items()}
emit = lambda **case: print(json.dumps(case, separators=(",", ":")))


def tensors_in(value):
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return [value] if isinstance(value, torch.Tensor) else []


def run(call, args, options, parameters=()):
    case = {"args": encode(args), "options": options_of(options)}
    outputs = tensors_in(call(*args, **options))
    leaves = [t for t in [*tensors_in([args, list(options.values())]), *parameters] if t.requires_grad]
    loss = sum((y.flatten() * torch.arange(1.0, y.numel() + 1).sin()).sum() for y in outputs if y.requires_grad)
    return {**case, "outputs": encode(outputs), "grads": encode(torch.autograd.grad(loss, leaves))}


def function(name, *args, **options):
    emit(kind="function", name=camel(name), **run(getattr(F, name), args, options))


def layer(name, sizes, settings, *args, training=True, **options):
    module = getattr(nn, name)(*sizes, **settings).train(training)
    for value in module.state_dict().values():
        if value.is_floating_point():
            value.copy_(share(*value.shape).detach() - (0.5 if value.dim() > 1 else 0))
    state = encode(module.state_dict())
    case = run(module, args, options, module.parameters())
    buffers = encode(list(module.buffers()))
    emit(kind="layer", name=name, sizes=sizes, settings=options_of(settings), training=training, state=state, buffers=buffers, **case)


def optimizer(name, schedule=None, clip=None, **options):
    weights = [x(3), x(2)]
    start = encode(weights)
    method = getattr(torch.optim, name)(weights, **options)
    rates = schedule and getattr(torch.optim.lr_scheduler, schedule[0])(method, schedule[1], **schedule[2])
    for _ in range(6):
        method.zero_grad()
        sum((w * 3).tanh().square().sum() for w in weights).backward()
        if clip:
            getattr(nn.utils, clip[0])(weights, clip[1], **clip[2])
        method.step()
        if rates:
            rates.step()
    call = lambda parts: parts and [camel(parts[0]), parts[1], options_of(parts[2])]
    emit(kind="optimizer", name=name, options=options_of(options), schedule=call(schedule), clip=call(clip), args=start, outputs=encode(weights))


for name in ["relu6", "hardtanh", "logsigmoid", "mish"]:
    function(name, given([-800.0, -1, -0.3, 0, 1, 6, 800]))
function("glu", x(4, 2), dim=0)
function("normalize", x(2, 3), p=1.5)
function("huber_loss", x(2, 3), x(2, 3), delta=0.8)
function("smooth_l1_loss", x(2, 3), x(2, 3), beta=0.8, reduction="none")
function("kl_div", x(2, 2), torch.tensor([[0, 1], [0.3, 0.7]]), reduction="batchmean")
function("kl_div", x(3), x(3), log_target=True, reduction="sum")
function("binary_cross_entropy", share(2, 3), share(2, 3), weight=fixed(3))
function("binary_cross_entropy", given([0.0, 1, 1]), torch.tensor([0.0, 1, 0]), reduction="none")
function("binary_cross_entropy_with_logits", x(2, 3), share(2, 3), weight=fixed(2, 1), pos_weight=fixed(3))
function("embedding", torch.tensor([1, 3, 1, 0]), x(4, 2), scale_grad_by_freq=True, padding_idx=-1)
function("embedding", torch.tensor([[1, 2]]), x(4, 3), max_norm=0.5, norm_type=1)
function("conv_transpose1d", x(2, 3), x(2, 2, 2), x(2), dilation=3, output_padding=2, padding=1)
function("conv_transpose1d", x(1, 1, 5), x(1, 1, 2), None, stride=2, dilation=3, output_padding=2)
function("conv_transpose3d", x(1, 1, 2, 1, 2), x(1, 2, 1, 2, 2), None, stride=[2, 1, 1])
function("max_pool1d", given([[1, math.nan, math.nan, 2, 2, 1, -math.inf]]), 3, stride=2, padding=1, return_indices=True)
function("max_pool2d", x(2, 4, 5), 2, dilation=2, ceil_mode=True, return_indices=True)
function("max_pool3d", x(1, 1, 3, 3, 3), 2, padding=1, return_indices=True)
function("avg_pool1d", x(2, 6), 3, stride=2, padding=1, ceil_mode=True)
function("avg_pool3d", x(1, 3, 3, 3), 2, padding=1, count_include_pad=False)
function("adaptive_avg_pool2d", x(1, 3, 5), [None, 3])
function("interpolate", x(1, 1, 5), size=7, mode="nearest-exact")
function("interpolate", x(1, 1, 5), scale_factor=1.7, mode="linear", recompute_scale_factor=True)
function("interpolate", x(1, 1, 2, 2, 3), size=[3, 2, 2], mode="trilinear")
function("interpolate", x(1, 1, 3, 5), size=[2, 3], mode="area")
function("interpolate", x(1, 1, 3, 4), scale_factor=[1.5, 0.8], mode="bicubic")
function("interpolate", x(1, 1, 3, 7), size=[4, 3], mode="bicubic", antialias=True)
function("interpolate", x(1, 1, 3, 7), size=[2, 3], mode="bilinear", antialias=True)

layer("Conv1d", [2, 2, 4], dict(padding="same", padding_mode="reflect"), x(2, 5))
layer("Conv2d", [1, 2, 2], dict(padding=[1, 0], padding_mode="circular", bias=False), x(1, 1, 2, 3))
layer("ConvTranspose2d", [2, 4, 2], dict(stride=2, groups=2, output_padding=[0, 1]), x(1, 2, 1, 2))
layer("Embedding", [4, 2], dict(padding_idx=0), torch.tensor([0, 3, 3]))
layer("LayerNorm", [[2, 2]], dict(bias=False), x(2, 2, 2))
layer("RMSNorm", [3], {}, x(2, 3))
layer("GroupNorm", [2, 4], {}, x(1, 4, 3))
layer("BatchNorm1d", [2], dict(momentum=None, affine=False), x(4, 2))
layer("BatchNorm1d", [2], dict(track_running_stats=False), x(2, 2, 2), training=False)
layer("BatchNorm2d", [2], dict(momentum=0.3), x(2, 2, 1, 2))
layer("BatchNorm2d", [2], {}, x(1, 2, 1, 2), training=False)
layer("LSTM", [2, 2], {}, x(3, 2))
layer("LSTM", [1, 2], dict(num_layers=2, bidirectional=True, proj_size=1, batch_first=True), x(2, 3, 1), (x(4, 2, 1), x(4, 2, 2)))
layer("GRU", [2, 2], dict(bidirectional=True), x(3, 2, 2), x(2, 2, 2))
layer("GRU", [1, 2], dict(num_layers=2, bias=False, dropout=0.5), x(2, 1), training=False)
hidden = torch.tensor([[False, True, False], [False, False, True]])
layer("MultiheadAttention", [4, 2], {}, x(2, 2, 4), x(3, 2, 4), x(3, 2, 4), key_padding_mask=hidden, attn_mask=hidden.flip(0))
layer("MultiheadAttention", [4, 2], dict(batch_first=True, bias=False), x(2, 2, 4), x(2, 3, 4), x(2, 3, 4), attn_mask=fixed(4, 2, 3), need_weights=False)
layer("MultiheadAttention", [2, 2], dict(kdim=3, vdim=1, add_bias_kv=True, add_zero_attn=True), x(2, 2), x(3, 3), x(3, 1), key_padding_mask=hidden[0], average_attn_weights=False)

optimizer("SGD", ("StepLR", 2, dict(gamma=0.5)), lr=0.1, momentum=0.8, dampening=0.3, weight_decay=0.1)
optimizer("SGD", None, ("clip_grad_value_", 0.2, {}), lr=0.1, maximize=True, weight_decay=0.1)
optimizer("Adam", None, ("clip_grad_norm_", 0.5, dict(norm_type=math.inf)), lr=0.2, amsgrad=True, betas=[0.5, 0.5])
optimizer("AdamW", ("CosineAnnealingLR", 4, dict(eta_min=0.01)), ("clip_grad_norm_", 0.5, {}), lr=0.1)


def at_random():
    pick, count = random.choice, random.choice([1, 2, 2, 3])
    each = lambda *choices: [pick(choices) for _ in range(count)]
    image = lambda: x(pick([1, 2]), 2, *each(1, 2, 3, 4, 5, 7, 10)[:2], *[3] * (count - 2))
    groups = pick([1, 2])
    sliding = dict(stride=each(1, 2, 3), padding=each(0, 0, 1, 2))
    pooling = dict(**sliding, ceil_mode=pick([False, True]))
    yield f"conv_transpose{count}d", [image(), x(2, 2, *each(1, 2, 3)), None], dict(**sliding, dilation=each(1, 2, 3), output_padding=each(0, 0, 1, 2), groups=groups)
    yield f"max_pool{count}d", [image().detach().round().requires_grad_(), each(1, 2, 3, 4)], dict(**pooling, dilation=each(1, 1, 2), return_indices=True)
    yield f"avg_pool{count}d", [image(), each(1, 2, 3, 4)], dict(**pooling, count_include_pad=pick([False, True]))
    yield f"adaptive_avg_pool{count}d", [image(), each(1, 2, 3, 5, 8)], {}
    for mode in ["nearest", "nearest-exact", "area", ["linear", "bilinear", "trilinear"][count - 1], "bicubic"]:
        size = pick([dict(size=each(1, 2, 3, 6, 7, 14)), dict(scale_factor=each(0.6, 1, 1.1, 1.5, 2, 2.2), recompute_scale_factor=pick([None, True]))])
        blend = dict(align_corners=pick([False, True]), antialias=count == 2 and pick([False, True])) if mode[0] in "lbt" else {}
        yield "interpolate", [image()], dict(mode=mode, **size, **blend)


for _ in range(int(sys.argv[1]) if len(sys.argv) > 1 else 0):
    for name, args, options in at_random():
        try:
            function(name, *args, **options)
        except (RuntimeError, ValueError, NotImplementedError):
            emit(kind="refusal", name=camel(name), args=encode(args), options=options_of(options))
