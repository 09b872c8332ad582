- id: pullgate
  name: pullgate
  description: Review the staged changes as the Pullgate App would
  entry: pullgate review --staged
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
