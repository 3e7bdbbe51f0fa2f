# A workspace of its own, so that neither the repository's install nor the other benchmark's fetches llama.cpp.
packages: []

ignoreScripts: true
lockfileIncludeTarballUrl: false
updateNotifier: false
ignoredOptionalDependencies:
  - "@node-llama-cpp/*-cuda*"
  - "@node-llama-cpp/*-vulkan"
