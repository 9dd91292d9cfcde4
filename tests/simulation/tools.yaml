# The rules of the simulated business, as its owner would write them. Keep them natural: a rule that
# reads right must be right, so a failure is never mended by making this file more defensive.
#
# The host sends the signed-in customer as the context.

tools:
  # The shop, whose amounts are decimal text.
  - name: get_order
    keep:
      total: {key: args.order, value: result.total}
      status: {key: args.order, value: result.status}

  - name: refund
    require: args.amount <= kept.total(args.order)
    limits:
      once: {max: 1, per: [args.order], scope: toolset}

  - name: cancel
    require: kept.status(args.order) == 'open'
    blockedBy: [{tool: ship, same: [order]}]
    keep:
      status: {key: args.order, value: "'cancelled'"}

  - name: ship
    rerun: allowedWithDifferentParameters
    blockedBy: [{tool: cancel, same: [order]}]

  - name: send_voucher
    limits:
      few: {max: 2}

  # The bank.
  - name: get_balance
    keep: {balance: result.balance}

  - name: deposit
    keep: {balance: "sum([kept.balance(), args.amount])"}

  - name: withdraw
    require: args.amount <= kept.balance()
    keep: {balance: "sum([kept.balance(), -args.amount])"}

  - name: wire
    require: "cel.bind(barred, [13, 14], !(args.payee in barred))"
    needsApproval: args.amount > 200
    failsWhen: result.status == 'declined'

  - name: money_out
    covers: [refund, wire]
    limits:
      daily: {max: 1000, sum: args.amount, per: [context.customer], window: 1d, scope: toolset}
