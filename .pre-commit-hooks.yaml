- id: goalpost-check
  name: goalpost check
  description: Runs the workspace's checks with the goalpost that is on your PATH.
  entry: goalpost check
  language: system
  pass_filenames: false
  # A commit that only deletes a test has no file to pass, and must be checked too.
  always_run: true
