# Holds each pull request to the organisation's policy, and shows the findings on its lines.
name: Policy

on:
  pull_request:

permissions:
  contents: read
  packages: read

# Written out, because a pull request from a fork gets no `vars`.
env:
  REGISTRY: registry.example.com
  POLICY: oci://registry.example.com/platform/backend:3

jobs:
  check:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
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
      - name: Log in to the registry
        env:
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
      - name: Fetch the checks
        uses: your-organisation/goalpost@main
        with:
          args: plugin fetch --locked --policy ${{ env.POLICY }}
      - name: Log out, before any of the repository's code runs
        run: docker logout "$REGISTRY"
      - name: Check
        uses: your-organisation/goalpost@main
        with:
          args: check --offline --locked --trust --policy ${{ env.POLICY }} --since origin/${{ github.base_ref }}
