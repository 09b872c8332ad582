# Save as .github/workflows/pullgate.yml, and require the status "pullgate" on the branch.
name: Review

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, labeled, unlabeled, ready_for_review, converted_to_draft]
  merge_group:
  # For commands. Safe here: the job checks nothing out, and Pullgate asks GitHub who may command.
  issue_comment: # zizmor: ignore[dangerous-triggers]
  pull_request_review_comment:

permissions: {}

jobs:
  review:
    # Not "pullgate": a job of that name would be required as well, and no command could turn it green.
    name: Review with Pullgate
    if: >-
      !github.event.comment || (
        (github.event.issue.pull_request || github.event.pull_request)
        && (contains(github.event.comment.body, '/pullgate') || contains(github.event.changes.body.from, '/pullgate'))
        && !startsWith(github.event.comment.body, '<!-- pullgate:')
      )
    runs-on: ubuntu-latest
    timeout-minutes: 45
    # One run per pull request at a time, or two could post the same comment. The group is the job's,
    # so that a comment without a command can't take the place of a waiting run.
    concurrency:
      group: pullgate-${{ github.event.pull_request.number || github.event.issue.number || github.sha }}
      cancel-in-progress: false
    permissions:
      contents: read # The change and the settings.
      checks: read # The checks that a feature ledger names.
      pull-requests: write # Comments.
      issues: write # Reactions to commands.
      statuses: write # The verdict.
    steps:
      # Replace OWNER, and the zeros with the commit that you have chosen.
      - uses: OWNER/pullgate@0000000000000000000000000000000000000000
        # A command hasn't failed just because the pull request still needs changes.
        continue-on-error: ${{ github.event_name == 'issue_comment' || github.event_name == 'pull_request_review_comment' }}
