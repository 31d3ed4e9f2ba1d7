# Runs the policy's saved goal in each repository, and opens a pull request where work made it hold.
name: Nightly goal

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  packages: read

env:
  REGISTRY: registry.example.com
  POLICY: oci://registry.example.com/platform/backend:3
  GOAL: tidy

jobs:
  goal:
    runs-on: ubuntu-latest
    timeout-minutes: 150
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        # A JSON list of the names of this organisation's repositories.
        repository: ${{ fromJSON(vars.GOALPOST_REPOSITORIES) }}
    steps:
      - name: Install an agent
        run: npm install --global @anthropic-ai/claude-code
      - uses: actions/checkout@v5
        with:
          repository: ${{ github.repository_owner }}/${{ matrix.repository }}
          token: ${{ secrets.READ_TOKEN }}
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
      - name: Note the starting commit
        id: start
        run: echo "commit=$(git rev-parse HEAD)" >>"$GITHUB_OUTPUT"
      - name: Work until the goal holds
        uses: your-organisation/goalpost@main
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        with:
          args: >-
            run --offline --locked --trust --policy ${{ env.POLICY }} --goal ${{ env.GOAL }}
            --worker claude --auto --skip-if-met --max-time 2h --max-cost 10
      - name: Save the work
        env:
          BASE: ${{ steps.start.outputs.commit }}
        run: |
          mkdir "$RUNNER_TEMP/result"
          git add --all
          git diff --cached --binary "$BASE" >"$RUNNER_TEMP/result/work.patch"
          goalpost status >"$RUNNER_TEMP/result/account.md"
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.repository }}
          path: ${{ runner.temp }}/result

  # A job of its own, so that no machine on which the agent has run ever holds a token that can write.
  propose:
    needs: goal
    if: ${{ !cancelled() }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    strategy:
      fail-fast: false
      matrix:
        repository: ${{ fromJSON(vars.GOALPOST_REPOSITORIES) }}
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ github.repository_owner }}/${{ matrix.repository }}
          token: ${{ secrets.WRITE_TOKEN }}
      - uses: actions/download-artifact@v6
        # A goal that was not met has left nothing.
        continue-on-error: true
        with:
          name: ${{ matrix.repository }}
          path: ${{ runner.temp }}/result
      - name: Open a pull request
        env:
          GH_TOKEN: ${{ secrets.WRITE_TOKEN }}
        run: |
          [ -s "$RUNNER_TEMP/result/work.patch" ] || exit 0
          git switch --create "goalpost/$GOAL-$GITHUB_RUN_ID"
          git apply --index "$RUNNER_TEMP/result/work.patch"
          git -c user.name=goalpost -c user.email=goalpost@example.com commit --message "Meet the goal $GOAL"
          git push --set-upstream origin HEAD
          gh pr create --title "Meet the goal $GOAL" --body-file "$RUNNER_TEMP/result/account.md"
