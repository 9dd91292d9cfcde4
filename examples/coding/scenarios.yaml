manifest: tools.yaml

scenarios:
  - name: A file is read before it is edited
    steps:
      - available: [read_file, run_tests]
      - &read {call: read_file, arguments: {path: app.py}}
      - {call: edit_file, arguments: {path: setup.py}, refused: PREREQUISITES_MISSING}
      - &edit {call: edit_file, arguments: {path: app.py}}

  - name: A file that changed on disk is read again
    steps:
      - *read
      - {record: file_changed, arguments: {path: notes.txt}}
      - *edit
      - {record: file_changed, arguments: {path: app.py}}
      - {<<: *edit, refused: PREREQUISITES_MISSING, message: file_changed}
      - *read
      - *edit

  - name: A commit needs tests that passed since the last edit
    steps:
      - *read
      - call: run_tests
      - *edit
      - {call: commit, refused: PREREQUISITES_MISSING, because: [run_tests]}
      - {call: run_tests, outcome: failed}
      - {call: commit, refused: PREREQUISITES_MISSING}
      - call: run_tests
      - call: commit

  - name: Tests that ran during an edit prove nothing
    steps:
      - *read
      - {call: run_tests, outcome: pending}
      - *edit
      - end: run_tests
      - hidden: [commit]

  - name: There is one commit for each round of edits
    steps:
      - *read
      - call: run_tests
      - call: commit
      - {call: commit, refused: RUN_LIMIT}
      - *edit
      - call: run_tests
      - call: commit

  - name: The agent does not finish on untested edits
    steps:
      - *read
      - unfinished: []
      - *edit
      - unfinished: [run_tests]
      - call: run_tests
      - unfinished: []
