# Commit this with the code, as .github/workflows/memories.yml.
# It notes on each pull request which of the team's memories the change touches.
# Set the repository variable GITMEMO_SOURCE to what pip should install gitmemo from,
# such as git+https://HOST/OWNER/gitmemo@TAG. Add --strict to fail the job as well.
name: Memories

on: pull_request

permissions:
  contents: read

jobs:
  touched:
    runs-on: ubuntu-latest
    steps:
      # The credentials stay, since gitmemo fetches the base commit and the memory branch.
      - uses: actions/checkout@v4
      - run: pipx install "${GITMEMO_SOURCE:?Set the repository variable GITMEMO_SOURCE}"
        env:
          GITMEMO_SOURCE: ${{ vars.GITMEMO_SOURCE }}
      - run: gitmemo verify --diff "$BASE" --format github
        env:
          BASE: origin/${{ github.base_ref }}
