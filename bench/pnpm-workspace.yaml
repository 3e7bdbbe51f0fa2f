# A workspace of its own, so that the repository's install leaves the peers out.
packages: []

ignoreScripts: true
lockfileIncludeTarballUrl: false
updateNotifier: false
