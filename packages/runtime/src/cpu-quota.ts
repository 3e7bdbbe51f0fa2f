// Node 20 does not look at a container's CPU quota, and threads that spin beyond it have the whole process throttled.

/**
 * How many cores Linux's control groups let this process keep busy: at least 1, and `Infinity` if there is no quota.
 * `readFile` is Node's `readFileSync`.
 */
export function cpuQuota(readFile: (path: string, encoding: "utf8") => string): number {
  function textOf(path: string): string {
    try {
      return readFile(path, "utf8");
    } catch (error) {
      // The system lacks the file, or withholds it as Deno does.
      if (error instanceof Error && ("code" in error || error.name === "NotCapable")) return "";
      throw error;
    }
  }

  /** The quota of one group, in version 2 or version 1. */
  function quotaOf(folder: string): number {
    const inVersion1 = (): string => `${textOf(`${folder}/cpu.cfs_quota_us`)} ${textOf(`${folder}/cpu.cfs_period_us`)}`;
    const [quota, period] = (textOf(`${folder}/cpu.max`) || inVersion1()).trim().split(/\s+/).map(Number);
    return quota > 0 && period > 0 ? quota / period : Infinity;
  }

  // A parent's quota counts too, and a container may see its own group as the root.
  const folders = textOf("/proc/self/cgroup")
    .split("\n")
    .flatMap((line) => {
      const [, controllers, path] = /^\d+:([^:]*):(.*)$/.exec(line) ?? [];
      if (controllers !== "" && !controllers?.split(",").includes("cpu")) return [];
      const names = [controllers ? "/sys/fs/cgroup/cpu" : "/sys/fs/cgroup", ...path.split("/").filter(Boolean)];
      return names.map((_, depth) => names.slice(0, depth + 1).join("/"));
    });
  return Math.max(1, Math.floor(Math.min(...folders.map(quotaOf))));
}
