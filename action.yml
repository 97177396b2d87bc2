name: scarsd check
description: Proves that a pull request's tests fail without its change, pass with it, and break nothing.
branding:
  icon: check-square
  color: green

inputs:
  base:
    description: The branch or commit to compare with. By default, what the pull request would merge into.
  proof:
    description: auto, red_green, or no_regression for a refactor.
    default: auto
  pinned:
    description: With true, the job fails if the tests accept a wrong version of a changed line.
    default: "false"
  waive:
    description: Conditions to pass without, separated by spaces.
  because:
    description: The reason for the waiver, which goes on the record.
  ticket:
    description: A ticket for a critic to judge the change against. This needs a model's key.
  working-directory:
    description: Where the repository is checked out.
    default: .

outputs:
  status:
    description: passed, refused, waiting, stalled, or error if the check could not run.
    value: ${{ steps.prove.outputs.status }}
  reports:
    description: The folder that holds summary.json and summary.md.
    value: ${{ steps.prove.outputs.reports }}

# Values reach the scripts as variables. An expression in `run` would make a branch's name part of a command.
runs:
  using: composite
  steps:
    - name: Install scarsd and its sandbox
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/action-install"'
    - name: Prove the change
      id: prove
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        CHECK_HEAD: ${{ github.event.pull_request.head.sha || github.sha }}
        CHECK_BASE: ${{ inputs.base || github.event.merge_group.base_sha }}
        CHECK_PROOF: ${{ inputs.proof }}
        CHECK_PINNED: ${{ inputs.pinned }}
        CHECK_WAIVE: ${{ inputs.waive }}
        CHECK_BECAUSE: ${{ inputs.because }}
        CHECK_TICKET: ${{ inputs.ticket }}
      run: '"$GITHUB_ACTION_PATH/scripts/action-check"'
