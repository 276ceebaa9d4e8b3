# .github/workflows/update.yml: keeps one pull request open with the newest flake.lock.
name: Update

on:
  schedule:
    - cron: "17 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: update

jobs:
  update:
    runs-on: ubuntu-24.04
    steps:
      # What the workflow's own token pushes or opens starts no workflow, and so would get no plan.
      - uses: actions/checkout@v4
        with:
          token: ${{ secrets.BOT_TOKEN }}
      - uses: cachix/install-nix-action@v31
      - name: Propose the update
        env:
          GH_TOKEN: ${{ secrets.BOT_TOKEN }}
        run: |
          nix flake update
          if git diff --quiet flake.lock; then exit 0; fi

          git switch --create update-flake-lock
          git -c user.name='Update bot' -c user.email=bot@example.org \
            commit --message 'Update flake.lock' flake.lock
          git push --force origin update-flake-lock
          open=$(gh pr list --head update-flake-lock --json isCrossRepository \
            --jq 'map(select(.isCrossRepository | not)) | length')
          if [ "$open" = 0 ]; then
            gh pr create --base main --head update-flake-lock --title 'Update flake.lock' \
              --body 'The plan follows as a comment. A merge rolls it out.'
          fi
