manifest: charges.yaml
scenarios:
  - name: A charge that timed out is tried again under its key, and then no more
    context: {customer: ada}
    steps:
      - {call: charge, arguments: {order: 7, amount: 90}, outcome: unknown, retryable: true}
      - {call: charge, arguments: {order: 7, amount: 80}, refused: LIMIT_REACHED}
      - {call: debit, arguments: {order: 7, amount: 90}, refused: LIMIT_REACHED}
      - {call: charge, arguments: {order: 7, amount: 90}, try: 2, result: {status: paid, amount: 91}}
      - {call: charge, arguments: {order: 7, amount: 90}, refused: SAME_PARAMETERS}

  - name: A declined try says nothing of the one before it
    context: {customer: ada}
    steps:
      - {call: charge, arguments: {order: 7, amount: 90}, outcome: unknown}
      - call: charge
        arguments: {order: 7, amount: 90}
        try: 2
        result: {status: declined}
        stored: unknown

  - name: There is no try once the provider may have forgotten the key
    context: {customer: ada}
    steps:
      - {call: charge, arguments: {order: 7, amount: 90}, outcome: unknown}
      - wait: 23h
      - {call: charge, arguments: {order: 7, amount: 90}, refused: SAME_PARAMETERS}

  - name: A large charge waits for an operator, whatever the host says
    context: {customer: ada}
    steps:
      - {call: charge, arguments: {order: 7, amount: 900}, approved: true, refused: APPROVAL_NEEDED}
      - wait: 50m
      - approve: charge
      - {call: charge, arguments: {order: 7, amount: 900}, result: {status: paid, amount: 900}}
      - {call: charge, arguments: {order: 8, amount: 900}, refused: APPROVAL_NEEDED}
      - {deny: charge, note: Not this month}
      - {call: charge, arguments: {order: 8, amount: 900}, refused: APPROVAL_DENIED, message: Not this month}

  - name: A debit in doubt is settled with what the bank took
    context: {customer: ada}
    steps:
      - {call: debit, arguments: {order: 7, amount: 1900}, outcome: unknown, retryable: false}
      - announced: [limit.near, run.in_doubt]
      - {call: debit, arguments: {order: 7, amount: 1900}, refused: LIMIT_REACHED, rule: payment.once}
      - {settle: debit, outcome: succeeded, result: {status: paid, amount: 1950}}
      - {call: debit, arguments: {order: 8, amount: 51}, refused: LIMIT_REACHED, rule: payment.daily}
      - {adjust: payment.daily, per: [ada], amount: -1}
      - {call: debit, arguments: {order: 8, amount: 51}, result: {status: paid, amount: 51}}

  - name: A pause stops tries too
    context: {customer: ada}
    steps:
      - {call: charge, arguments: {order: 7, amount: 90}, outcome: unknown}
      - pause: payment
      - available: []
      - {call: charge, arguments: {order: 7, amount: 90}, refused: PAUSED}
      - resume: payment
      - {call: charge, arguments: {order: 7, amount: 90}, try: 2, result: {status: paid, amount: 90}}
