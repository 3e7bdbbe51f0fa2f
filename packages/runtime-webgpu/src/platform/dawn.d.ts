// The one function that weft takes from its optional peer, declared here so that the package builds without it.
declare module "webgpu" {
  export function create(options: string[]): GPU;
}
