# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A shop's support desk. The tool names and the policy are those of the retail domain of tau-bench,
# by Sierra (MIT licence). The numbers are the clauses that README.md lists.

define:
  customer: kept.customer()
  order: kept.order(args.order_id)
  by_gift_card: args.payment_method_id.startsWith('gift_card')
  card_balance: kept.gift_card_balance(args.payment_method_id)
  is_error: type(result) == string && result.startsWith('Error')

tools:
  # The tools, and what is remembered of their results.

  - name: find_user_id_by_email
    readOnly: true
  - name: find_user_id_by_name_zip
    readOnly: true
  - name: calculate
    readOnly: true
  - name: think
    readOnly: true
  - name: transfer_to_human_agents
  - name: list_all_product_types
    readOnly: true

  - name: get_user_details
    readOnly: true
    keep:
      own_orders: result.orders
      gift_card_balance:
        each: result.payment_methods.filter(id, result.payment_methods[id].source == 'gift_card')
        key: item
        value: result.payment_methods[item].balance

  - name: get_product_details
    readOnly: true
    keep:
      variant:
        each: result.variants.map(id, result.variants[id])
        key: item.item_id
        value: "{'product': result.product_id, 'available': item.available, 'price': item.price}"

  - name: get_order_details
    readOnly: true
    require: # 2
      - that: kept.own_orders() == null || args.order_id in kept.own_orders()
        message: That is not one of this customer's orders. Check its number with them.
    keep:
      bought:
        each: result.items
        key: [result.order_id, item.item_id]
        value: "{'product': item.product_id, 'price': item.price}"
      variant: # an item in an order is taken to be on sale, until its product says otherwise
        each: result.items.filter(line, kept.variant(line.item_id) == null)
        key: item.item_id
        value: "{'product': item.product_id, 'available': true, 'price': item.price}"

  - name: modify_user_address
  - name: modify_pending_order_address

  - name: cancel_pending_order
    require: # 11
      - that: args.reason in ['no longer needed', 'ordered by mistake']
        message: An order can be cancelled only as 'no longer needed' or 'ordered by mistake'.

  - name: modify_pending_order_payment
    require:
      - that: args.payment_method_id != order.paid_with # 13
        message: The order was paid with that method already.
      - that: "!by_gift_card || (card_balance != null && card_balance >= order.total)" # 14
        message: A gift card must cover the total. Check its balance with get_user_details.
    limits:
      once_an_order: &once_an_order
        max: 1
        per: [args.order_id]
        scope: toolset
        message: This order has had such a change, or one is under way. Do not try again.

  - name: modify_pending_order_items
    rerun: allowedWithDifferentParameters # 7
    compareParameters: [order_id]

  - name: exchange_delivered_order_items
    rerun: allowedWithDifferentParameters # 6
    compareParameters: [order_id]

  - name: return_delivered_order_items
    require: # 19
      - that: args.payment_method_id == order.paid_with || card_balance != null
        message: >-
          A refund goes to the original payment method, or to a gift card that get_user_details
          lists for this customer.

  # The rules that several tools share.

  - name: any_call
    covers: ["*"]
    limits:
      one_at_a_time: {max: 1, counts: running, message: Make one call at a time.} # 4

  - name: look_up
    covers: [find_*, get_*, list_*]
    failsWhen: is_error

  - name: sign_in
    covers: [find_user_id_by_*]
    keep:
      customer: "customer == null ? result : customer" # 2: the first one found

  - name: shop_data
    covers: [get_*, list_*, modify_*, cancel_*, return_*, exchange_*]
    prerequisites: [{anyOf: [find_user_id_by_email, find_user_id_by_name_zip]}] # 1

  - name: profile
    covers: [get_user_details, modify_user_address]
    require: # 2
      - that: args.user_id == customer
        message: You can help only the customer who signed in first.

  - name: write
    covers: [modify_*, cancel_*, return_*, exchange_*]
    needsApproval: true # 3
    # Only the shop's own refusals free a write. After any other error it may have happened.
    failsWhen: >-
      type(result) == string && result.matches(
        r'(?i)^Error: (.* not found( or available)?$|(the new|the number|there|payment) .*should |non-\w+ order|insufficient gift|invalid reason)')

  - name: order_change
    covers: [modify_pending_*, cancel_*, return_*, exchange_*]
    prerequisites: [{tool: get_order_details, same: [order_id]}] # 9
    require: # 2
      - that: order.customer == customer
        message: That order is another customer's. Deny the request.
    show: [order_id]

  - name: change_before_shipping
    covers: [modify_pending_*, cancel_*]
    blockedBy: [{tool: modify_pending_order_items, same: [order_id]}] # 8
    require: # 10, 12
      - that: order.status == 'pending'
        message: Only a pending order can be modified or cancelled.

  # A status is only what this conversation last saw. These limits hold in all conversations.

  - name: last_change_before_shipping
    covers: [modify_pending_order_items, cancel_*]
    limits: {once_an_order: *once_an_order}

  - name: change_after_delivery
    covers: [return_*, exchange_*]
    limits: {once_an_order: *once_an_order}
    require: # 18, 20
      - that: order.status == 'delivered'
        message: Only a delivered order can be returned or exchanged.

  - name: item_swap
    covers: [modify_pending_order_items, exchange_delivered_order_items]
    define:
      old_items: args.item_ids.map(id, kept.bought([args.order_id, id]))
      new_items: args.new_item_ids.map(id, kept.variant(id))
      difference: sum(new_items.map(new, new.price) + old_items.map(old, -old.price))
    require:
      - that: old_items.all(old, old != null)
        message: An item to replace is not in that order.
      - that: new_items.all(new, new != null)
        message: Look each new item's product up with get_product_details first.
      - that: old_items.map(old, old.product) == new_items.map(new, new.product) # 15, 21
        message: Each new item must be of the same product as the item that it replaces.
      - that: new_items.all(new, new.available) # 16, 22
        message: A new item is not available.
      - that: >- # 16, 22
          lists.range(size(args.item_ids)).all(n, args.item_ids[n] != args.new_item_ids[n])
        message: An item cannot replace itself. Leave out the items that stay.
      - that: >- # 17, 23
          !by_gift_card || difference <= 0 || (card_balance != null && difference <= card_balance)
        message: A gift card must cover the difference. Check its balance with get_user_details.

  # A change answers with the order as it now is, which keeps what is remembered up to date.

  - name: card_charge_or_refund
    covers: [modify_pending_*, cancel_*]
    define:
      new_payments: result.payment_history.slice(order.payments, size(result.payment_history))
      change: "item.transaction_type == 'refund' ? item.amount : -item.amount"
    keep:
      gift_card_balance:
        each: new_payments.filter(one, kept.gift_card_balance(one.payment_method_id) != null)
        key: item.payment_method_id
        value: sum([kept.gift_card_balance(item.payment_method_id), change])

  - name: order_seen
    covers: [get_order_details, modify_pending_*, cancel_*, return_*, exchange_*]
    define:
      first_payment: result.payment_history[0]
    keep:
      order:
        key: result.order_id # as the shop spells it, so no other spelling is a second order
        value: >-
          {'customer': result.user_id, 'status': result.status, 'total': first_payment.amount,
           'paid_with': first_payment.payment_method_id, 'payments': size(result.payment_history)}
