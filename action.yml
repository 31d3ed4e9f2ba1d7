name: goalpost
description: Runs goalpost's checks, or drives a coding agent until a goal holds.

inputs:
  condition:
    description: What "done" means. With it, the action runs a goal, and `args` are the flags of `goalpost run`.
    default: ""
  args:
    description: The words after `goalpost`, which may be quoted. With neither input, the action runs `goalpost check`.
    default: ""
  archive:
    description: The path or HTTPS address of an archive of goalpost. Without one, the action builds it from source.
    default: ""
  sha256:
    description: The archive's SHA-256, which an address needs.
    default: ""

outputs:
  exit-code:
    description: goalpost's exit code, which for a goal is its outcome.
    value: ${{ steps.goalpost.outputs.exit-code }}

runs:
  using: composite
  steps:
    - id: goalpost
      shell: bash
      env:
        CONDITION: ${{ inputs.condition }}
        ARGUMENTS: ${{ inputs.args }}
        ARCHIVE: ${{ inputs.archive }}
        SHA256: ${{ inputs.sha256 }}
      run: '"$GITHUB_ACTION_PATH/packaging/action.sh"'
