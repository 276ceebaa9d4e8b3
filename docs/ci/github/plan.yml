# .github/workflows/plan.yml: comments on a pull request with what it would change.
name: Plan

on:
  pull_request:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: plan-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  plan:
    runs-on: ubuntu-24.04
    steps:
      # This is the pull request merged into its base, so its first parent is that base.
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: cachix/install-nix-action@v31
        with:
          extra_nix_config: |
            extra-substituters = ${{ vars.CACHE_URL }}
            extra-trusted-public-keys = ${{ vars.CACHE_PUBLIC_KEY }}
      - name: Plan
        env:
          CACHE_URL: ${{ vars.CACHE_URL }}
        run: |
          nix run --inputs-from . nixfleet#nixfleet -- plan \
            --base HEAD^1 --from "$CACHE_URL" --format markdown > "$RUNNER_TEMP/plan.md"
      # A broken host fails the step above, and is named in the plan.
      - name: Comment
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          SOURCE: ${{ github.event.pull_request.head.repo.full_name }}
        run: |
          plan=$RUNNER_TEMP/plan.md
          test -s "$plan"
          cat "$plan" >> "$GITHUB_STEP_SUMMARY"
          # For a fork's pull request, the token may not write.
          [ "$SOURCE" = "$GITHUB_REPOSITORY" ] || exit 0

          issues=repos/$GITHUB_REPOSITORY/issues
          earlier=$(gh api --paginate "$issues/$NUMBER/comments" --jq '.[]
            | select(.user.login == "github-actions[bot]")
            | select(.body | startswith("<!-- nixfleet-plan -->")) | .id' | tail -n 1)
          if [ -n "$earlier" ]; then
            gh api --silent --method PATCH "$issues/comments/$earlier" --field "body=@$plan"
          else
            gh api --silent "$issues/$NUMBER/comments" --field "body=@$plan"
          fi
        shell: bash
