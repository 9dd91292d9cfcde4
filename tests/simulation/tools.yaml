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
    blockedBy: [{tool: cancel, same: [order], message: The order was cancelled.}]

  - name: send_voucher
    limits:
      few: {max: 2}

  - name: give_credit
    limits:
      given: {sum: args.amount}
    require: sum([used.given(), args.amount]) <= 100

  - name: add_card
    require: size(keys.card()) < 2
    keep:
      card: {key: args.card}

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

  # The card provider, which remembers an idempotency key for a day, and adds tax or a discount.
  - name: charge
    idempotentFor: 23h
    failsWhen: result.status == 'declined'
    needsApproval: {when: args.amount > 500, by: operator, within: 1h}
    limits:
      charged: {max: 1, per: [args.purchase], scope: toolset}
      spent:
        {max: 1200, sum: args.amount, actual: result.amount, per: [context.customer], window: 1d, scope: toolset}

  # The office, where anyone can write a mail, or a note on a contact.
  - name: user
    event: userMessage
    trust: {known: result}

  - name: find_contact
    trust: {known: "[result.address, result.account]"}

  - name: read_mail

  - name: send_mail
    require: trusted.known(args.to)

  - name: publish
    require: "!attempted.read_mail()"

  # A dispatcher, whose `input` is JSON text.
  - name: call_tool

  - name: pay_bill
    covers: [call_tool]
    when: args.name == 'pay_bill'
    argumentsFrom: json(args.input)
    require: trusted.known(args.to)
    rerun: allowedWithDifferentParameters
    compareParameters: [bill]
    limits:
      paid: {max: 1, per: [args.bill], scope: toolset}
