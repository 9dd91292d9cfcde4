# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# Collecting payments while nobody watches:
#
#   1. An order is paid once, by card or from a bank account.
#   2. A card charge that timed out is tried again under the same key.
#   3. A card charge above 500 needs an operator's approval.
#   4. A customer pays at most 2,000 a day, counting the fees that the provider adds.
#
# The host sends the customer with each request, as the context {"customer": "..."}.

lease: 1m # longer than the tools' own timeouts

tools:
  - name: charge
    idempotentFor: 23h # 2: the card provider remembers a key for 24 hours
    failsWhen: result.status == 'declined'
    needsApproval: {when: args.amount > 500, by: operator, within: 1h} # 3

  - name: debit # The bank takes no keys, so reconciler.py ends its doubts.

  - name: payment
    covers: [charge, debit]
    require: args.amount > 0
    limits:
      once: {max: 1, per: [args.order], scope: toolset} # 1
      daily: # 4
        max: 2000
        sum: args.amount
        actual: result.amount
        per: [context.customer]
        window: 1d
        scope: toolset
    show: [order, amount]
