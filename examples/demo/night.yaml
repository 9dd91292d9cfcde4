# A tool for which nobody has to stay up. ../payments/charges.yaml has more such rules.
tools:
  - name: charge
    idempotentFor: 23h
    needsApproval: {when: args.amount > 500, by: operator}
    limits:
      once: {max: 1, per: [args.invoice], scope: toolset}
    show: [invoice, amount]
