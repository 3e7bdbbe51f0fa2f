# bench/ is left out, so that only `pnpm bench` installs the peers.
packages:
  - packages/*
  - apps/*
  - examples/*
  - tools/*

lockfileIncludeTarballUrl: false
updateNotifier: false
# Their binaries need no install script.
ignoredBuiltDependencies:
  - esbuild
  - koffi
  - webgpu
