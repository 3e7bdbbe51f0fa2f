import { cpuQuota } from "@weft/runtime";
import { expect, test } from "vitest";

const v1 = (folder, quota) => ({
  [`${folder}/cpu.cfs_quota_us`]: `${quota}\n`,
  [`${folder}/cpu.cfs_period_us`]: "100000\n",
});

test.for([
  ["no control groups", undefined, {}, Infinity],
  ["no quota", "0::/\n", { "cpu.max": "max 100000\n" }, Infinity],
  ["a quota", "0::/\n", { "cpu.max": "250000 100000\n" }, 2],
  ["less than one core", "0::/\n", { "cpu.max": "20000 100000\n" }, 1],
  ["a parent's quota", "0::/pod/app\n", { "pod/cpu.max": "300000 100000\n", "pod/app/cpu.max": "max 100000\n" }, 3],
  ["version 1", "4:cpuset:/other\n3:cpu,cpuacct:/app\n", { ...v1("cpu/app", 400000), ...v1("cpu/other", 100000) }, 4],
  ["version 1, seen from inside", "3:cpu,cpuacct:/docker/abc\n", v1("cpu", 200000), 2],
  ["version 1 with no quota", "3:cpu:/\n", v1("cpu", -1), Infinity],
])("%s", ([, groups, files, cores]) => {
  const readFile = (path) => {
    const text = path === "/proc/self/cgroup" ? groups : files[path.replace("/sys/fs/cgroup/", "")];
    if (text === undefined) throw Object.assign(new Error("no such file"), { code: "ENOENT" });
    return text;
  };
  expect(cpuQuota(readFile)).toBe(cores);
});
