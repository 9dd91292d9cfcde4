# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A coding agent: it reads a file before editing it, and commits only what has passed the tests.
# Record run_tests as failed when the tests fail. Paths are compared as text, so give the latch
# each path in one spelling.

tools:
  - name: read_file
    undoneBy: [{tool: file_changed, same: [path]}]
  - name: file_changed # the host records this when someone else writes to a file
    event: true
  - name: edit_file
    prerequisites: [{tool: read_file, same: [path]}]
  - name: run_tests
    undoneBy: [edit_file, file_changed]
    requiredBeforeFinish: {after: [edit_file]}
  - name: commit
    prerequisites: [run_tests]
    rerun: disabled
    rerunAfter: [edit_file]
