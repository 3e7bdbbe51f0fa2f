// A jitted function gives what the plain one gives, or throws a TraceError, whatever state it touches.
import { runInNewContext } from "node:vm";
import { Dropout, Linear, Module, Sequential, SGD } from "@weft/nn";
import { grad, jit, manualSeed, noGrad, ones, TraceError, tensor, zeros } from "@weft/tensor";
import { assert, describe, expect, test, vi } from "vitest";

const items = (tensors) => Promise.all(tensors.map((each) => each.item()));
const times = (count, call) => Array.from({ length: count }, (_, i) => call(i));

class Scale extends Module {
  config = { factor: 2 };
  forward = (x) => x.mul(this.config.factor);
}

class Net extends Module {
  head = new Linear(1, 1);
  dropout = new Dropout({ p: 0 });
  blocks = [new Scale()];
  named = new Map([["last", new Scale()]]);
  log = [];
  forward(x) {
    const y = this.blocks.reduce((sofar, block) => block.forward(sofar), this.dropout.forward(this.head.forward(x)));
    return this.named.get("last").forward(this.offset ? y.add(this.offset) : y);
  }
}

/** Each takes a way to wrap functions, and gives tensors of one element, which must not depend on that way. */
const programs = {
  "a field of an argument is assigned": (wrap) => {
    const state = { h: tensor(0) };
    const step = wrap((s) => {
      s.h = s.h.add(1);
    });
    return times(4, () => step(state) ?? state.h);
  },
  "an array among the arguments grows, and a field is deleted": (wrap) => {
    const f = wrap((s, x) => {
      s.list.push(x.mul(2));
      delete s.old;
    });
    return times(3, (i) => {
      const state = { list: [], old: 1 };
      f(state, tensor(i));
      return state.list[0].add(state.old ?? 0);
    });
  },
  "one object is given twice": (wrap) => {
    const f = wrap((a, b) => {
      a.h = a.h.add(1);
      return b.h;
    });
    const [s, t] = [{ h: tensor(0) }, { h: tensor(10) }];
    return [f(s, s), f(s, s), f(s, s), f(s, t), f(s, { h: s.h })];
  },
  "a field of `this` is assigned": (wrap) => {
    const cell = { state: [tensor(0), tensor(1)], calls: 0 };
    cell.step = wrap(function (x) {
      const [a, b] = this.state;
      this.state = [b, a.add(b).add(x)];
      return this.state[1];
    });
    return times(6, () => cell.step(tensor(1)));
  },
  "two fields swap their tensors": (wrap) => {
    const [a, b] = [tensor(1), tensor(2)];
    const pair = {
      a,
      b,
      swap: wrap(function () {
        [this.a, this.b] = [this.b, this.a];
      }),
    };
    return times(5, (i) => {
      pair.swap();
      a.add_(i);
      return pair.a.clone();
    });
  },
  "a module keeps an activation, counts its calls, and makes a mask on first use": (wrap) => {
    class Probe extends Module {
      calls = 0;
      forward(x) {
        this.mask ??= ones([]).mul(3);
        this.last = x.mul(this.mask);
        return this.last.add(this.calls++);
      }
    }
    const probe = new Probe();
    const f = wrap((x) => probe.forward(x));
    return times(4, (i) => [f(tensor(i)), probe.last]).flat();
  },
  "a gradient flows through state in a field": (wrap) => {
    class Cell extends Module {
      w = tensor(2, { requiresGrad: true });
      h = tensor(1);
      forward() {
        this.h = this.h.mul(this.w);
      }
    }
    const cell = new Cell();
    const step = wrap(() => cell.forward());
    times(5, () => step());
    cell.h.backward();
    return [cell.h, cell.w.grad];
  },
  "a module changes between calls": (wrap) => {
    const model = new Net();
    const f = wrap((x) => model.forward(x));
    const changes = [
      () => Object.assign(model, { head: new Linear(1, 1) }),
      () => Object.assign(model.head, { bias: tensor([5]) }),
      () => Object.assign(model.blocks[0].config, { factor: 3 }),
      () => model.blocks.push(new Scale()),
      () => model.named.set("last", new Linear(1, 1)),
      () => Object.assign(model, { offset: 4 }),
      () => Object.assign(model.dropout, { p: 1 }),
      () => model.eval(),
    ];
    return changes.flatMap((change) => [...times(2, () => f(ones([1]))), change() && f(ones([1]))]);
  },
  "a closure holds a part of a module": (wrap) => {
    const model = new Net();
    const { blocks } = model;
    const [{ config }] = blocks;
    const f = wrap((x) => blocks[0].forward(x).mul(config.factor));
    const before = times(3, () => f(tensor(1)));
    config.factor = 5;
    const between = f(tensor(1));
    blocks[0] = new Scale();
    return [...before, between, f(tensor(1))];
  },
  "the function sets the mode": (wrap) => {
    const model = new Sequential(new Dropout({ p: 1 }));
    const f = wrap((x) => {
      const y = model.eval().forward(x);
      model.train();
      return y;
    });
    return times(4, (i) => [
      f(tensor(1)),
      model.forward(tensor(1)),
      model.train(i % 2 === 0).forward(tensor(1)),
    ]).flat();
  },
  "a map and a typed array are read": (wrap) => {
    const table = new Map([["data", Float32Array.of(1)]]);
    const f = wrap((given) => tensor(given.get("data")));
    return times(6, (i) => {
      table.get("data")[0] = Math.floor(i / 3);
      return f(table);
    });
  },
  "settings are an instance, inherited, or a date": (wrap) => {
    const [settings, defaults, date] = [
      new (class {
        k = 1;
      })(),
      { k: 1 },
      new Date(1),
    ];
    const model = Object.assign(new Scale(), { settings, inheriting: Object.create(defaults), date });
    const f = wrap((x) => model.forward(x).mul(settings.k).mul(model.inheriting.k).mul(model.date.getTime()));
    const changes = [() => settings.k++, () => defaults.k++, () => date.setTime(5)];
    return changes.flatMap((change) => [...times(3, () => f(tensor(1))), change() && f(tensor(1))]);
  },
  "the function overrides an inherited setting, beside a proxy that refuses unknown names": (wrap) => {
    const strict = new Proxy({}, { get: (_, key) => assert.fail(`no option ${String(key)}`) });
    const model = Object.assign(new Scale(), { strict });
    const f = wrap((x) => x.mul(Object.assign(Object.create(model.config), { factor: 5 }).factor));
    return times(3, () => [f(tensor(1)), model.forward(tensor(1))]).flat();
  },
  "a tensor is both stored and returned": (wrap) => {
    const model = Object.assign(new Scale(), { h: tensor(1) });
    const f = wrap(() => {
      model.h = model.h.add(1);
      return model.h;
    });
    return times(4, () => f().mul_(2) && model.h);
  },
  "a layer is added to a model whose parameters the function lists": (wrap) => {
    const model = new Net();
    const f = wrap(() => model.parameters().reduce((total, each) => total.add(each.sum()), tensor(0)));
    const changes = [() => model.blocks.push(new Linear(1, 1)), () => Object.assign(model, { head: new Linear(1, 1) })];
    return changes.flatMap((change) => [...times(3, () => f()), change() && f()]);
  },
  "a long typed array is uploaded, beside one that is only measured": (wrap) => {
    const model = Object.assign(new Scale(), { frame: new Float32Array(2 ** 17), data: new Uint8Array(2 ** 28) });
    const f = wrap(() =>
      tensor(model.frame)
        .sum()
        .add(model.data.length / 2 ** 28),
    );
    return times(6, (i) => {
      model.frame[9] = Math.floor(i / 3);
      return f();
    });
  },
  "options come from another realm": (wrap) => {
    const f = wrap((x, { k }) => x.mul(k));
    return [2, 3, 2].map((k) => f(tensor(1), runInNewContext(`({ k: ${k} })`)));
  },
  "one result is computed from another": (wrap) => {
    const f = wrap((x) => {
      const h = x.mul(2);
      return [h, h.square().mul(x)];
    });
    return times(3, () => {
      const x = tensor(3, { requiresGrad: true });
      const [h, y] = f(x);
      const [byH, byX] = grad(y.add(h), [h, x], { createGraph: true });
      return [byH, byX, ...grad(byX.add(byH), [h, x])];
    }).flat();
  },
  "a gradient depends on the result itself": (wrap) => {
    const x = tensor(0, { requiresGrad: true });
    const y = wrap((given) => given.exp())(x);
    return grad(grad(y, x, { createGraph: true })[0].mul(3), [y, x]);
  },
};

test.each(Object.entries(programs))("jit changes nothing when %s", async (_, program) => {
  const run = (wrap) => {
    manualSeed(1);
    return items(program(wrap));
  };
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
  const [jitted, plain] = [await run(jit), await run((fn) => fn)];
  warn.mockRestore();
  expect(jitted).toEqual(plain.map((value) => expect.closeTo(value, 4)));
});

test("the gradient of y + h, where y is h squared, is 13 at 6", async () => {
  const [h, y] = jit((x) => [x.mul(2)].flatMap((each) => [each, each.square()]))(tensor(3, { requiresGrad: true }));
  expect(await grad(y.add(h), h)[0].item()).toBe(13);
});

describe("traces", () => {
  test("stop for state in a field, and ignore what the function never reads", () => {
    const model = Object.assign(new Net(), { h: zeros([1]), steps: 0 });
    const body = vi.fn((x) => {
      model.train().zeroGrad();
      model.h = model.forward(x.add(model.h));
      model.shape = x.shape;
    });
    const step = jit(body);
    for (let i = 0; i < 20; i++) {
      noGrad(() => step(ones([1])));
      model.log.push({ step: model.steps++ });
    }
    expect(body).toHaveBeenCalledTimes(3);
  });

  test("leave objects as they found them, even if the function throws", () => {
    const model = new Net();
    const [before, { head }] = [Object.getOwnPropertyDescriptors(model), model];
    const f = jit((x) => {
      model.head = model.extra = model.forward(x);
      model.log.push(x);
      throw new Error("stop");
    });
    expect(() => f(ones([1]))).toThrow("stop");
    expect([Object.getOwnPropertyDescriptors(model), model.head, model.log]).toEqual([before, head, []]);
  });

  test("warn once if a field keeps changing", () => {
    const warn = vi.spyOn(console, "warn").mockImplementation(() => {});
    const scale = new Scale();
    const f = jit((x) => scale.forward(x));
    for (let i = 0; i < 20; i++) f(tensor(scale.config.factor++));
    expect(warn.mock.calls).toEqual([[expect.stringContaining("the field factor")]]);
    warn.mockRestore();
  });
});

describe("the second call throws if a closure's variable", () => {
  const w = tensor([1], { requiresGrad: true });
  const [one, two] = [tensor(1), tensor(2)];
  test.each([
    [
      "is assigned a tensor",
      (h = tensor(0)) =>
        (x) =>
          (h = h.add(x)),
      /escaped/,
    ],
    [
      "gets a counter on first use",
      (count) => () => {
        count ??= zeros([]);
        count.add_(1);
      },
      /before the first call/,
    ],
    [
      "gets an optimizer on first use",
      (optimizer) => () => {
        optimizer ??= new SGD([w], { momentum: 0.9 });
        w.sum().backward();
        optimizer.step();
      },
      /optimizer/,
    ],
    [
      "is a number that changes",
      (n = 0) =>
        (x) =>
          x.mul(n++),
      /another number/,
    ],
    [
      "goes into a tensor",
      (n = 0) =>
        (x) =>
          x.mul(tensor([n++])),
      /other data/,
    ],
    [
      "chooses an op",
      (n = 0) =>
        (x) =>
          n++ ? x.neg() : x.exp(),
      /other operations/,
    ],
    [
      "chooses a tensor",
      (n = 0) =>
        (x) =>
          x.add(n++ ? one : two),
      /another tensor/,
    ],
    [
      "is returned",
      (n = 0) =>
        (x) => [x, n++],
      /plain values/,
    ],
  ])("%s", (_, make, message) => {
    const f = jit(make());
    f(tensor(1));
    for (const matcher of [TraceError, message]) expect(() => f(tensor(1))).toThrow(matcher);
  });
});

test("an argument that the function also reaches in another way is refused where that matters", () => {
  const model = Object.assign(new Scale(), { cache: { h: tensor(0) } });
  const write = jit((cache) => {
    cache.h = cache.h.add(1);
    return model.cache.h;
  });
  times(3, () => write({ h: tensor(0) }));
  expect(() => write(model.cache)).toThrow(/also reaches/);
  const key = tensor(1);
  model.scales = new Map([[key, 2]]);
  expect(() => jit((x) => x.mul(model.scales.get(x) ?? 1))(key)).toThrow(/key of a Map/);
  expect(() => jit((config, x) => model.forward(x).mul(config.factor))(model.config, key)).not.toThrow();
});

test("a layer that is made in the first call is refused at once", () => {
  const model = new Net();
  const f = jit((x) => {
    model.extra ??= new Linear(1, 1);
    return model.extra.forward(x);
  });
  expect(() => f(ones([1]))).toThrow(/a new Linear .* the field extra/);
  expect(model).not.toHaveProperty("extra");
});
