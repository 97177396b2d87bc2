- id: scarsd-check
  name: scarsd check
  description: Proves the branch that is being pushed. Needs scarsd on PATH.
  entry: scripts/pre-push
  # As a Python hook, it would put an environment of its own before the one that has the project's dependencies.
  language: script
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  # A pass can still have something to read, such as a changed expectation.
  verbose: true
  minimum_pre_commit_version: 3.2.0
