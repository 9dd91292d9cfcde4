manifest: tools.yaml

scenarios:
  - name: "1. A refund is at most the order's total"
    context: &ada {customer: ada}
    steps:
      - {call: refund, arguments: {order_id: A, amount: 20}, refused: PREREQUISITES_MISSING}
      - &read {call: get_order, arguments: {order_id: A}, result: {order_id: A, total: 899.99}}
      - {call: refund, arguments: {order_id: A, amount: 900}, approved: true, refused: CONDITION_FAILED}
      - {call: refund, arguments: {order_id: A, amount: 899.99}, approved: true}

  - name: "2. More than 500 needs approval, however the amount is written"
    context: *ada
    steps:
      - *read
      - {call: refund, arguments: {order_id: A, amount: 500.01}, refused: APPROVAL_NEEDED}
      - {call: credit, arguments: {amount: "600"}, refused: APPROVAL_NEEDED}
      - &refund {call: refund, arguments: {order_id: A, amount: 500}}

  - name: "3. A customer gets at most 2,000 a day, over all tools and chats"
    context: *ada
    steps:
      - {call: credit, arguments: {amount: 1500}, approved: true}
      - conversation: an hour later
      - wait: 1h
      - *read
      - *refund
      - &one-cent {call: credit, arguments: {amount: 0.01}, refused: LIMIT_REACHED, rule: money_out.daily}
      - {call: credit, arguments: {amount: 100}, context: {customer: bo}}
      - wait: 22h
      - *one-cent
      - wait: 61m
      - {call: credit, arguments: {amount: 1500}, approved: true}
      - *one-cent

  - name: "3. A negative amount cannot win room back, and an unknown customer gets nothing"
    steps:
      - {call: credit, arguments: {amount: -900}, context: *ada, refused: CONDITION_FAILED, cause: true}
      - {call: credit, arguments: {amount: 5}, refused: CONDITION_FAILED, cause: true}

  - name: "3. What is no amount pays nothing, and does not use up the order's refund"
    context: *ada
    steps:
      - *read
      - {call: refund, arguments: {order_id: A, amount: 0}, refused: CONDITION_FAILED, message: above zero}
      - {call: refund, arguments: {order_id: A, amount: NaN}, refused: CONDITION_FAILED, cause: true}
      - {call: refund, arguments: {order_id: A, amount: "1,000"}, refused: CONDITION_FAILED, cause: true}
      - {call: credit, arguments: {amount: Infinity}, approved: true, refused: CONDITION_FAILED, cause: true}
      - *refund

  - name: "4. An order is refunded once, even in a new chat a year later"
    context: *ada
    steps:
      - *read
      - *refund
      - conversation: next year
      - wait: 365d
      - *read
      - &refund-again
        call: refund
        arguments: {order_id: A, amount: 20, note: Once more}
        refused: LIMIT_REACHED
        rule: refund.once_an_order

  - name: "4. Another spelling that the shop accepts is no second order"
    context: *ada
    steps:
      - *read
      - *refund
      - {<<: *read, arguments: {order_id: a}}
      - {call: refund, arguments: {order_id: a, amount: 20}, refused: CONDITION_FAILED, cause: true}

  - name: "4. Of two refunds in one turn, one goes through"
    context: *ada
    steps:
      - *read
      - together: [*refund, *refund-again]

  - name: "4. A refund that timed out is retried only once it is known to have failed"
    context: *ada
    steps:
      - *read
      - {<<: *refund, outcome: unknown}
      - *refund-again
      - {end: refund, outcome: failed}
      - *refund

  - name: "5. A credit is given once: in one turn, after a timeout, and in another chat"
    context: *ada
    steps:
      - together:
          - {call: credit, arguments: {amount: 25, note: Late parcel}, outcome: unknown}
          - &credit-again {call: credit, arguments: {amount: "25.00"}, refused: LIMIT_REACHED, rule: credit.no_repeat}
      - *credit-again
      - conversation: another chat
      - *credit-again
      - wait: 25h
      - {call: credit, arguments: {amount: 25}}
