# bench/ is left out, so that only `pnpm bench` installs the peers.
packages:
  - packages/*
  - examples/*
  - tools/*

lockfileIncludeTarballUrl: false
updateNotifier: false
# Its binary comes in a package of its own.
ignoredBuiltDependencies:
  - esbuild
