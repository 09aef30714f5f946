# Commit this on the memory branch, as .github/workflows/verify.yml.
# Set the repository variable GITMEMO_SOURCE to what pip should install gitmemo from,
# such as git+https://HOST/OWNER/gitmemo@TAG.
# gitmemo's own commits skip CI until you run `gitmemo config ci true`.
name: Verify memories

on:
  push:
    branches: [gitmemo]
  pull_request:
    branches: [gitmemo]

permissions:
  contents: read

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: pipx install "${GITMEMO_SOURCE:?Set the repository variable GITMEMO_SOURCE}"
        env:
          GITMEMO_SOURCE: ${{ vars.GITMEMO_SOURCE }}
      - run: gitmemo verify .
