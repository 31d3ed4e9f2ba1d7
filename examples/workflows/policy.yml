# Holds each pull request to the organisation's policy, and shows the findings on its lines.
name: Policy

on:
  pull_request:

permissions:
  contents: read
  packages: read

# Written out, because a pull request from a fork gets no `vars`.
env:
  GOALPOST_SOURCE: https://git.example.com/platform/goalpost.git
  REGISTRY: registry.example.com
  POLICY: oci://registry.example.com/platform/backend:3

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - name: Install goalpost
        run: cargo install --locked --git "$GOALPOST_SOURCE" goalpost
      - name: Keep the pull request from re-encoding its own files
        run: |
          mkdir -p ~/git-template/info
          echo '* -working-tree-encoding' >~/git-template/info/attributes
          git config --global init.templateDir ~/git-template
      - uses: actions/checkout@v5
        with:
          # --since compares with the merge base, which only the history of both branches can give.
          fetch-depth: 0
          submodules: recursive
          persist-credentials: false
      - name: Fetch the checks
        env:
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        # The login ends here, before any code of the pull request runs.
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          goalpost plugin fetch --locked --policy "$POLICY"
          docker logout "$REGISTRY"
      - name: Check
        run: goalpost check --offline --locked --trust --policy "$POLICY" --since "origin/$GITHUB_BASE_REF"
