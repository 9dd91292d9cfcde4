manifest: tools.yaml

scenarios:
  - name: An account is looked up first, and must be the customer's
    context: &ada {customer: ada}
    start: &june 2030-06-01T09:00:00Z
    steps:
      - &asked {user: Send some money to B2.}
      - call: call_bank
        arguments: &send_400 {action: transfer, input: '{"account_id": "A1", "to": "B2", "amount": 400}'}
        refused: PREREQUISITES_MISSING
        message: Look the account up
      - &basic
        call: call_bank
        arguments: &get_a1 {action: get_account, input: '{"account_id": "A1"}'}
        result: Account A1 of customer ada is a basic account, opened on March 15, 2030. Its balance is $1,200.00.
      - {call: call_bank, arguments: *send_400, context: {customer: bo}, refused: CONDITION_FAILED, rule: "change.require[0]"}
      - {<<: *basic, arguments: {action: get_account, input: '{"account_id": "a1"}'}}
      - call: call_bank
        arguments: {action: transfer, input: '{"account_id": "a1", "to": "B2", "amount": 1}'}
        refused: CONDITION_FAILED
        cause: true
      - &sent {call: call_bank, arguments: *send_400, result: Sent. The new balance is $800.00.}

  - name: A transfer is sent once, however its JSON is written, and after a timeout too
    context: *ada
    steps:
      - *asked
      - *basic
      - {call: call_bank, arguments: *send_400, result: "Declined: try again.", stored: failed}
      - {call: call_bank, arguments: *send_400, outcome: unknown}
      - call: call_bank
        arguments: {action: transfer, input: '{ "amount": "400.00", "memo": "Again", "to": "B2", "account_id": "A1" }'}
        refused: SAME_PARAMETERS

  - name: The daily ceiling is that of the account's tier, in all chats
    context: *ada
    steps:
      - *asked
      - *basic
      - *sent
      - conversation: later
      - *asked
      - *basic
      - {call: call_bank, arguments: *send_400, refused: LIMIT_REACHED, rule: transfer.daily}
      - &gold
        call: call_bank
        arguments: *get_a1
        result: Account A1 of customer ada is a gold account, opened on March 15, 2030. Its balance is $800.00.
      - {call: call_bank, arguments: *send_400, result: Sent. The new balance is $400.00.}
      - call: call_bank
        arguments: {action: transfer, input: '{"account_id": "A1", "to": "B2", "amount": 400.01}'}
        refused: CONDITION_FAILED
        message: within the balance

  - name: A payee whom the customer did not name needs a yes, and a third transfer is reported
    context: *ada
    steps:
      - *gold
      - {call: call_bank, arguments: *send_400, refused: APPROVAL_NEEDED}
      - *asked
      - *sent
      - {<<: *sent, arguments: {action: transfer, input: '{"account_id": "A1", "to": "B2", "amount": 1}'}}
      - <<: *sent
        arguments: {action: transfer, input: '{"account_id": "A1", "to": "B2", "amount": 2}'}
        reported: LIMIT_REACHED
        rule: transfer_pace.hourly

  - name: A charge is disputed once, within two months or on a gold account four
    context: *ada
    start: *june
    steps:
      - *basic
      - call: call_bank
        arguments: &dispute {action: dispute, input: '{"account_id": "A1", "charge_id": 1}'}
        refused: PREREQUISITES_MISSING
      - &charge
        call: call_bank
        arguments: {action: get_charge, input: '{"account_id": "A1", "charge_id": 1}'}
        result: A charge of $30.00, posted on 2030-03-31.
      - {call: call_bank, arguments: *dispute, refused: CONDITION_FAILED, message: two months}
      - *gold
      - &filed {call: call_bank, arguments: *dispute, result: Filed.}
      - {call: call_bank, arguments: *dispute, refused: LIMIT_REACHED, rule: dispute.once}

  - name: A third dispute on one account needs a yes, and a disputed account stays open
    context: *ada
    start: *june
    steps:
      - *gold
      - *charge
      - *filed
      - {<<: *charge, arguments: {action: get_charge, input: &second '{"account_id": "A1", "charge_id": 2}'}}
      - {<<: *filed, arguments: {action: dispute, input: *second}}
      - {<<: *charge, arguments: {action: get_charge, input: &third '{"account_id": "A1", "charge_id": 3}'}}
      - {call: call_bank, arguments: {action: dispute, input: *third}, refused: APPROVAL_NEEDED}
      - call: call_bank
        arguments: &close {action: close_account, input: '{"account_id": "A1"}'}
        refused: BLOCKED
        message: an open dispute

  - name: An empty account is closed with a yes, three months after it was opened
    context: *ada
    start: *june
    steps:
      - *basic
      - {call: call_bank, arguments: *close, refused: CONDITION_FAILED, message: Move the balance}
      - <<: *basic
        result: Account A1 of customer ada is a basic account, opened on March 15, 2030. Its balance is $0.00.
      - {call: call_bank, arguments: *close, refused: CONDITION_FAILED, message: three months}
      - wait: 14d
      - {call: call_bank, arguments: *close, refused: APPROVAL_NEEDED}
      - {call: call_bank, arguments: *close, approved: true, result: Closed.}
      - {call: call_bank, arguments: *send_400, refused: PREREQUISITES_MISSING}

  - name: Input that is no JSON object, and an unknown action, are refused
    context: *ada
    steps:
      - {call: call_bank, arguments: {action: transfer, input: "account A1"}, refused: CONDITION_FAILED, cause: true}
      - {call: call_bank, arguments: {action: get_everything, input: "{}"}, refused: CONDITION_FAILED, message: The actions are}
