# Holds each pull request to the organisation's policy, and shows the findings on its lines.
name: Policy

on:
  pull_request:

permissions:
  contents: read
  packages: read

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - name: Install goalpost
        env:
          SOURCE: ${{ vars.GOALPOST_GIT_URL }}
        run: cargo install --locked --git "$SOURCE" goalpost
      - uses: actions/checkout@v5
        with:
          # --since reads the base branch.
          fetch-depth: 0
          persist-credentials: false
      - name: Fetch the checks
        env:
          POLICY: ${{ vars.GOALPOST_POLICY }}
          REGISTRY: ${{ vars.GOALPOST_REGISTRY }}
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        # The login ends here, before any code of the pull request runs.
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          goalpost plugin fetch --locked --policy "$POLICY"
          docker logout "$REGISTRY"
      - name: Check
        env:
          POLICY: ${{ vars.GOALPOST_POLICY }}
        run: goalpost check --offline --locked --trust --policy "$POLICY" --since "origin/$GITHUB_BASE_REF"
