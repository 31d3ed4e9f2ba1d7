# Runs the policy's saved goal in each repository, and opens a pull request where work made it hold.
name: Nightly goal

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  packages: read

jobs:
  goal:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        # A JSON list of owner/name.
        repository: ${{ fromJSON(vars.GOALPOST_REPOSITORIES) }}
    env:
      POLICY: ${{ vars.GOALPOST_POLICY }}
      GOAL: tidy
    steps:
      - name: Install goalpost and an agent
        env:
          SOURCE: ${{ vars.GOALPOST_GIT_URL }}
        run: |
          cargo install --locked --git "$SOURCE" goalpost
          npm install --global @anthropic-ai/claude-code
      - uses: actions/checkout@v5
        with:
          repository: ${{ matrix.repository }}
          token: ${{ secrets.REPOSITORIES_TOKEN }}
          # The agent must not be able to push.
          persist-credentials: false
      - name: Fetch the checks
        env:
          REGISTRY: ${{ vars.GOALPOST_REGISTRY }}
          TOKEN: ${{ secrets.GITHUB_TOKEN }}
        run: |
          docker login "$REGISTRY" --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          goalpost plugin fetch --locked --policy "$POLICY"
          docker logout "$REGISTRY"
      - name: Work until the goal holds
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: >-
          goalpost run --offline --locked --trust --policy "$POLICY" --goal "$GOAL"
          --worker claude --auto --skip-if-met --max-time 2h --max-cost 10
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ secrets.REPOSITORIES_TOKEN }}
        run: |
          git add --all
          git diff --cached --quiet '@{upstream}' && exit 0
          git switch --create "goalpost/$GOAL-$GITHUB_RUN_ID"
          git config core.hooksPath /dev/null
          git -c user.name=goalpost -c user.email=goalpost@example.com commit --allow-empty --message "Meet the goal $GOAL"
          gh auth setup-git
          git push origin HEAD
          goalpost status | gh pr create --title "Meet the goal $GOAL" --body-file -
