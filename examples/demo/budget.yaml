# What the demo adds to the shop's rules, in ../shop/tools.yaml.
tools:
  - name: refunds
    covers: [cancel_pending_order, return_delivered_order_items]
    show: [context.customer]
    limits:
      daily:
        max: 500
        sum: kept.order(args.order_id).total
        per: [kept.customer()]
        window: 1d
        scope: toolset
        message: This customer has reached today's limit on refunds. Offer to transfer them.

  - name: payment
    covers: [modify_pending_order_payment, return_delivered_order_items]
    show: [order_id, payment_method_id]
