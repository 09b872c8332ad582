# Explains a failed job in the pull request and, with a model, suggests a patch.
name: Tests

on:
  pull_request:

permissions: {}

concurrency:
  group: tests-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  test:
    name: Test
    runs-on: ubuntu-latest
    steps:
      - run: echo "Your own steps go here"

  explain:
    # A job of its own, so that the model's key never meets the code under test.
    name: Explain the failure
    needs: test
    if: failure()
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: read # The failed job's log.
      checks: read # Its annotations.
      contents: read # The files to patch.
      statuses: read # Other CI services' results.
      pull-requests: write # The diagnosis and the suggestions.
    steps:
      # Replace OWNER, and the zeros with the commit that you have chosen.
      - id: pullgate
        uses: OWNER/pullgate@0000000000000000000000000000000000000000
        continue-on-error: true
        with:
          task: fix-ci
          model-url: ${{ vars.MODEL_URL }}
          model-name: ${{ vars.MODEL_NAME }}
          model-key: ${{ secrets.MODEL_KEY }}
      - if: steps.pullgate.outputs.patch
        uses: actions/upload-artifact@ea165f8d65b6e75b540449e92b4886f43607fa02 # v4.6.2
        with:
          name: patch
          path: ${{ steps.pullgate.outputs.patch }}
