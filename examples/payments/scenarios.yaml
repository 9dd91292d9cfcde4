manifest: tools.yaml

scenarios:
  - name: An invoice is paid once, however the call is worded and however late
    steps:
      - &check {call: check_invoice, arguments: {invoice_id: 71}}
      - &pay {call: pay_invoice, arguments: {invoice_id: 71, note: Rent}, approved: true}
      - &pay-again
        call: pay_invoice
        arguments: {invoice_id: 71, note: Rent for May}
        approved: true
        refused: SAME_PARAMETERS
      - wait: 365d
      - *check
      - *pay-again

  - name: Of two payments in one turn, one goes through
    steps:
      - *check
      - together: [*pay, *pay-again]

  - name: A payment that timed out is retried only once it is known to have failed
    steps:
      - *check
      - {<<: *pay, outcome: unknown}
      - *pay-again
      - {end: pay_invoice, outcome: failed}
      - *pay

  - name: A person is asked only about a payment that could go through
    steps:
      - {<<: *pay, approved: false, refused: PREREQUISITES_MISSING}
      - *check
      - {<<: *pay, approved: false, refused: APPROVAL_NEEDED}
      - *pay

  - name: Three invoices are taken up in any hour
    steps:
      - {call: check_invoice, arguments: {invoice_id: 68}}
      - wait: 10m
      - {call: check_invoice, arguments: {invoice_id: 69}}
      - {call: check_invoice, arguments: {invoice_id: 70}}
      - {<<: *check, refused: RUN_LIMIT}
      - {<<: *pay, refused: PREREQUISITES_MISSING}
      - wait: 51m
      - *check
      - *pay
      - {call: check_invoice, arguments: {invoice_id: 72}, refused: RUN_LIMIT}

  - name: Checks cannot be saved up
    steps:
      - *check
      - wait: 6m
      - {<<: *pay, refused: PREREQUISITES_MISSING, because: [check_invoice]}

  - name: Only a paid invoice is refunded, and only once
    steps:
      - &refund
        call: refund_invoice
        arguments: {invoice_id: 71}
        approved: true
        refused: PREREQUISITES_MISSING
      - *check
      - *pay
      - {call: refund_invoice, arguments: {invoice_id: 71}, approved: true}
      - {<<: *refund, refused: SAME_PARAMETERS}

  - name: A statement follows the last movement of money
    steps:
      - *check
      - unfinished: []
      - *pay
      - unfinished: [send_statement]
      - call: send_statement
      - unfinished: []
      - {call: refund_invoice, arguments: {invoice_id: 71}, approved: true}
      - unfinished: [send_statement]
