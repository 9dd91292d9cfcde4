manifest: tools.yaml

scenarios:
  - name: "1. A push needs tests that passed after the last edit"
    steps:
      - &early-push {call: Bash, arguments: {command: git push origin main}, refused: PREREQUISITES_MISSING}
      - &test {call: Bash, arguments: {command: pytest -q}}
      - &edit {call: Edit, arguments: {file_path: /app/cart.py}}
      - *early-push
      - *test
      - {call: Read, arguments: {file_path: /app/cart.py}}
      - {call: Bash, arguments: {command: git commit -am 'Fix the push button'}}
      - &push {call: Bash, arguments: {command: git push origin main}}
      - {call: Write, arguments: {file_path: /app/new.py}}
      - {<<: *early-push, arguments: {command: git add -A && git commit -m New && git -C /app push}}

  - name: "1. Tests that failed, were interrupted or are still running open nothing"
    steps:
      - {<<: *test, outcome: failed}
      - {<<: *test, outcome: unknown}
      - *early-push
      - {<<: *test, outcome: pending}
      - {<<: *early-push, refused: PREREQUISITES_RUNNING}

  - name: "1. Every tool that runs commands has the same rules"
    steps:
      - {<<: *early-push, call: Monitor}
      - {<<: *early-push, call: PowerShell}
      - *test
      - {call: Monitor, arguments: {ws: {url: "wss://ci.example.com"}}}
      - {<<: *push, call: Monitor}
      - {call: Monitor, arguments: {command: git pull}}
      - *early-push

  - name: "1. A command that hides the tests' exit code, or runs none, is not a test run"
    steps:
      - {<<: *test, arguments: {command: pytest 2>&1 | tail -5}}
      - {<<: *test, arguments: {command: pytest; echo done}}
      - {<<: *test, arguments: {command: pytest --collect-only}}
      - {<<: *early-push, arguments: {command: pytest; git push}}
      - *early-push
      - {<<: *test, arguments: {command: cd /app && python -m pytest tests 2>&1}}
      - *push

  - name: "1. Tests that ran during an edit prove nothing"
    steps:
      - {call: Bash, arguments: {command: pytest}, outcome: pending, as: slow tests}
      - *edit
      - {end: slow tests}
      - *early-push

  - name: "1. An edit from the shell counts too"
    steps:
      - *test
      - {call: Bash, arguments: {command: git pull && git push}, refused: CONDITION_FAILED}
      - {call: Bash, arguments: {command: git -C /app pull && git -C /app push}, refused: CONDITION_FAILED}
      - {call: Bash, arguments: {command: git checkout -b fix-form}}
      - *push
      - {call: Bash, arguments: {command: sed -i s/1/2/ cart.py}}
      - *early-push
      - *test
      - {call: Bash, arguments: {command: echo 'TAX = 0' >> cart.py}}
      - {<<: *early-push, arguments: {command: git --no-pager push}}
      - *test
      - {call: Bash, arguments: {command: git switch main}}
      - *early-push

  - name: "1. An edit in the same turn, or one that timed out, comes before the push"
    steps:
      - *test
      - together: [{<<: *edit, outcome: unknown}, *early-push]
      - *early-push

  - name: "1. Codex and Gemini CLI have their own tools"
    steps:
      - {call: Bash, arguments: {command: pytest}}
      - *push
      - {call: apply_patch, arguments: {command: "*** Begin Patch"}}
      - {<<: *early-push, call: run_shell_command}
      - {call: run_shell_command, arguments: {command: pytest}}
      - {<<: *push, call: run_shell_command}
      - {call: replace, arguments: {file_path: cart.py}}
      - *early-push

  - name: "2. A forced push needs approval"
    steps:
      - *test
      - {call: Bash, arguments: {command: git push --force-with-lease}, refused: APPROVAL_NEEDED}
      - {call: Bash, arguments: {command: git push -f}, refused: APPROVAL_NEEDED}
      - {call: Bash, arguments: {command: git push origin +main}, refused: APPROVAL_NEEDED}
      - {call: Bash, arguments: {command: git push --mirror}, refused: APPROVAL_NEEDED}
      - {call: Bash, arguments: {command: git push -f}, approved: true}
      - {call: Bash, arguments: {command: git push -u origin fix-form}}

  - name: "3. The work is not finished on untested edits"
    steps:
      - unfinished: []
      - *edit
      - unfinished: [tests]
      - *test
      - unfinished: []
