# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# Refunds and goodwill credits:
#
#   1. A refund is at most the order's total.
#   2. More than 500 at once needs a person's approval.
#   3. A customer gets at most 2,000 a day, in refunds and credits together.
#   4. An order is refunded once, even in a new chat.
#   5. The same credit is not given twice in a day, as it would be by a retry after a timeout.
#
# The host sends the signed-in customer with each request, as the context {"customer": "..."},
# and its get_order finds only that customer's orders.

tools:
  - name: get_order
    readOnly: true
    parameters:
      properties:
        order_id: {type: string}
    failsWhen: "!has(result.total)" # such as "not found"
    keep:
      # Under the id as the shop spells it, so that no other spelling counts as a second order.
      total: {key: result.order_id, value: result.total}

  - name: refund
    parameters:
      properties:
        order_id: {type: string}
        amount: {type: number}
        note: {type: string}
    prerequisites: [{tool: get_order, same: [order_id]}]
    require: # 1
      - that: args.amount <= kept.total(args.order_id)
        message: A refund cannot be more than the order's total.
    limits:
      once_an_order: # 4
        max: 1
        per: [args.order_id]
        scope: toolset
        message: This order has been refunded, or its refund is under way. Tell the customer.
    show: [order_id, amount]

  - name: credit
    parameters:
      properties:
        amount: {type: number}
        note: {type: string}
    limits:
      no_repeat: # 5
        max: 1
        per: [context.customer, args.amount]
        window: 1d
        scope: toolset
        message: This customer has had that credit today, or it is under way. Do not try again.
    show: [amount]

  - name: money_out
    covers: [refund, credit]
    require:
      - that: args.amount > 0
        message: The amount must be above zero.
    needsApproval: args.amount > 500 # 2
    limits:
      daily: # 3
        max: 2000
        sum: args.amount
        per: [context.customer]
        window: 1d
        scope: toolset
        message: That would pass this customer's daily limit. Offer to continue tomorrow.
