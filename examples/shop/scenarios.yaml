# A scenario's name starts with its clauses, which README.md lists. All the data is made up.
manifest: tools.yaml

scenarios:
  - name: "1. Nothing is read or changed before the customer signs in"
    steps:
      - available:
          - find_user_id_by_email
          - find_user_id_by_name_zip
          - calculate
          - think
          - transfer_to_human_agents
      - {call: find_user_id_by_name_zip, result: "Error: User not found", stored: failed}
      - {call: get_order_details, arguments: {order_id: P}, refused: PREREQUISITES_MISSING}
      - &sign-in {call: find_user_id_by_email, result: ada}
      - &read-profile
        call: get_user_details
        arguments: {user_id: ada}
        result:
          orders: [P, Q, D, E]
          payment_methods:
            paypal_1: {source: paypal}
            credit_card_1: {source: credit_card}
            gift_card_small: {source: gift_card, balance: 0.2}
            gift_card_large: {source: gift_card, balance: 60}

  - name: "2. A second customer cannot take the conversation over"
    steps:
      - *sign-in
      - {call: find_user_id_by_email, result: bo}
      - {call: get_user_details, arguments: {user_id: bo}, refused: CONDITION_FAILED}
      - {call: modify_user_address, arguments: {user_id: bo}, refused: CONDITION_FAILED}
      - *read-profile
      - {call: get_order_details, arguments: {order_id: X}, refused: CONDITION_FAILED}

  - name: "9. Only an order that was read can be changed"
    steps:
      - *sign-in
      - hidden: [cancel_pending_order, return_delivered_order_items]
      - &read-pending
        call: get_order_details
        arguments: {order_id: P}
        result: &pending
          order_id: P
          user_id: ada
          status: pending
          items: [{item_id: lamp_red, product_id: lamp, price: 40.1}]
          payment_history: [&paid {transaction_type: payment, amount: 40.1, payment_method_id: paypal_1}]
      - call: cancel_pending_order
        arguments: {order_id: Q, reason: no longer needed}
        refused: PREREQUISITES_MISSING
      - &cancelled
        <<: &cancel
          call: cancel_pending_order
          arguments: {order_id: P, reason: no longer needed}
          approved: true
        result: {<<: *pending, status: cancelled}

  - name: "2. Another customer's order cannot be changed"
    steps:
      - *sign-in
      - {<<: *read-pending, result: {<<: *pending, user_id: bo}}
      - {<<: *cancel, refused: CONDITION_FAILED, message: another customer's}

  - name: "3. Each write needs its own yes"
    steps:
      - *sign-in
      - *read-pending
      - <<: &move {call: modify_pending_order_address, arguments: {order_id: P}, approved: true}
        result: *pending
      - {<<: *move, approved: false, refused: APPROVAL_NEEDED}
      - {<<: *cancel, approved: false, refused: APPROVAL_NEEDED}
      - {call: modify_user_address, arguments: {user_id: ada}, refused: APPROVAL_NEEDED}

  - name: "4. One call runs at a time"
    steps:
      - *sign-in
      - together:
          - *read-profile
          - {call: list_all_product_types, refused: LIMIT_REACHED, rule: any_call.one_at_a_time}
      - *read-pending

  - name: "7. Items are modified once an order, and a try that failed does not count"
    steps:
      - *sign-in
      - *read-pending
      - &read-lamps
        call: get_product_details
        result:
          product_id: lamp
          variants:
            lamp_red: {item_id: lamp_red, available: true, price: 40.1}
            lamp_blue: {item_id: lamp_blue, available: true, price: 40.3}
            lamp_gold: {item_id: lamp_gold, available: true, price: 90}
            lamp_green: {item_id: lamp_green, available: false, price: 40.1}
      - <<: &modify
          call: modify_pending_order_items
          arguments: &to-blue
            {order_id: P, item_ids: [lamp_red], new_item_ids: [lamp_blue], payment_method_id: paypal_1}
          approved: true
        result: "Error: Payment method not found"
      - &modified {<<: *modify, result: {<<: *pending, status: pending (item modified)}}
      - {<<: *modify, arguments: {<<: *to-blue, new_item_ids: [lamp_gold]}, refused: SAME_PARAMETERS}

  - name: "8. Modifying its items closes an order, and no other"
    steps:
      - *sign-in
      - *read-pending
      - *read-lamps
      - *modified
      - {<<: *cancel, refused: LIMIT_REACHED}
      - {<<: *move, refused: BLOCKED}
      - &read-other {call: get_order_details, arguments: {order_id: Q}, result: &other {<<: *pending, order_id: Q}}
      - {<<: *move, arguments: {order_id: Q}, result: *other}

  - name: "10, 12. Only a pending order is cancelled or modified"
    steps:
      - *sign-in
      - {<<: *read-pending, result: {<<: *pending, status: processed}}
      - {<<: *cancel, refused: CONDITION_FAILED, message: Only a pending order}
      - {<<: *move, refused: CONDITION_FAILED, message: Only a pending order}

  - name: "10, 12. A cancelled order is no longer pending"
    steps:
      - *sign-in
      - *read-pending
      - *cancelled
      - &cancel-again {<<: *cancel, refused: LIMIT_REACHED, rule: last_change_before_shipping.once_an_order}
      - {<<: *move, refused: CONDITION_FAILED}

  - name: "10. An order is cancelled once: in one turn, after a timeout, and in another chat"
    steps:
      - *sign-in
      - *read-pending
      - together:
          - {<<: *cancel, outcome: unknown}
          - {<<: *cancel, refused: LIMIT_REACHED}
      - *cancel-again
      - {<<: *move, refused: CONDITION_FAILED, message: look the value up}
      - *read-pending # the shop has not caught up yet
      - *cancel-again
      - conversation: another chat
      - *sign-in
      - *read-pending
      - *cancel-again
      - conversation: main
      - {settle: cancel_pending_order, outcome: failed}
      - *cancelled

  - name: "10. Only the shop's own refusal frees a cancellation"
    steps:
      - *sign-in
      - *read-pending
      - {<<: *cancel, result: "Error: Non-pending order cannot be cancelled", stored: failed}
      - {<<: *cancel, result: "Error: the request timed out", warns: true}
      - *cancel-again

  - name: "10. Another spelling that the shop accepts is no second order"
    steps:
      - *sign-in
      - *read-pending
      - *cancelled
      - {<<: *read-pending, arguments: {order_id: p}}
      - {<<: *cancel, arguments: {order_id: p, reason: no longer needed}, refused: CONDITION_FAILED, cause: true}

  - name: "11. There are two reasons for cancelling"
    steps:
      - *sign-in
      - *read-pending
      - {<<: *cancel, arguments: {order_id: P, reason: too slow}, refused: CONDITION_FAILED}
      - {<<: *cancelled, arguments: {order_id: P, reason: ordered by mistake}}

  - name: "13. A new payment method differs from the first"
    steps:
      - *sign-in
      - *read-pending
      - &repay
        call: modify_pending_order_payment
        arguments: {order_id: P, payment_method_id: paypal_1}
        approved: true
        refused: CONDITION_FAILED
      - call: modify_pending_order_payment
        arguments: {order_id: P, payment_method_id: credit_card_1}
        approved: true
        result: *pending
      - {<<: *repay, arguments: {order_id: P, payment_method_id: credit_card_1}, refused: LIMIT_REACHED}

  - name: "14. A gift card covers the total, with what is left on it"
    steps:
      - *sign-in
      - *read-profile
      - *read-pending
      - *read-other
      - {<<: *repay, arguments: {order_id: P, payment_method_id: gift_card_small}, message: must cover}
      - call: modify_pending_order_payment
        arguments: {order_id: P, payment_method_id: gift_card_large}
        approved: true
        result:
          <<: *pending
          payment_history:
            - *paid
            - {<<: *paid, payment_method_id: gift_card_large}
            - {<<: *paid, transaction_type: refund}
      - {<<: *repay, arguments: {order_id: Q, payment_method_id: gift_card_large}, message: must cover}

  - name: "15. A modified item is of the same product"
    steps:
      - *sign-in
      - *read-pending
      - *read-lamps
      - &read-rugs
        call: get_product_details
        result: {product_id: rug, variants: {rug_red: {item_id: rug_red, available: true, price: 30}}}
      - &bad-modify
        <<: *modify
        arguments: {<<: *to-blue, new_item_ids: [rug_red]}
        refused: CONDITION_FAILED
        message: same product

  - name: "16. A modified item is available, and another variant"
    steps:
      - *sign-in
      - *read-pending
      - *read-lamps
      - {<<: *bad-modify, arguments: {<<: *to-blue, new_item_ids: [lamp_green]}, message: not available}
      - {<<: *bad-modify, arguments: {<<: *to-blue, new_item_ids: [lamp_red]}, message: replace itself}

  - name: "17. A gift card covers a modification's difference, to the cent"
    steps:
      - *sign-in
      - *read-profile
      - *read-pending
      - *read-lamps
      - <<: *bad-modify
        arguments: {<<: *to-blue, new_item_ids: [lamp_gold], payment_method_id: gift_card_small}
        message: must cover
      - {<<: *modified, arguments: {<<: *to-blue, payment_method_id: gift_card_small}}

  - name: "18. Only a delivered order is returned"
    steps:
      - *sign-in
      - *read-pending
      - &read-delivered
        call: get_order_details
        arguments: {order_id: D}
        result: &delivered {<<: *pending, order_id: D, status: delivered}
      - &returned
        <<: &return
          call: return_delivered_order_items
          arguments: {order_id: D, payment_method_id: paypal_1}
          approved: true
        result: {<<: *delivered, status: return requested}
      - <<: *return
        arguments: {order_id: P, payment_method_id: paypal_1}
        refused: CONDITION_FAILED
        message: Only a delivered order

  - name: "18. Two chats that both saw an order as delivered return it once"
    steps:
      - *sign-in
      - *read-delivered
      - fork: another chat
      - *returned
      - conversation: main
      - {<<: *return, refused: LIMIT_REACHED}

  - name: "19. A refund goes to the first payment method, or to the customer's gift card"
    steps:
      - *sign-in
      - *read-profile
      - *read-delivered
      - {<<: *return, arguments: {order_id: D, payment_method_id: credit_card_1}, refused: CONDITION_FAILED}
      - {<<: *return, arguments: {order_id: D, payment_method_id: gift_card_of_bo}, refused: CONDITION_FAILED}
      - {<<: *returned, arguments: {order_id: D, payment_method_id: gift_card_small}}

  - name: "6. Items are exchanged once an order"
    steps:
      - *sign-in
      - *read-delivered
      - *read-lamps
      - &exchanged
        <<: &exchange
          call: exchange_delivered_order_items
          arguments: &for-blue {<<: *to-blue, order_id: D}
          approved: true
        result: {<<: *delivered, status: exchange requested}
      - {<<: *exchange, arguments: {<<: *for-blue, new_item_ids: [lamp_gold]}, refused: SAME_PARAMETERS}

  - name: "20. Only a delivered order is exchanged"
    steps:
      - *sign-in
      - *read-pending
      - *read-lamps
      - &bad-exchange {<<: *exchange, arguments: *to-blue, refused: CONDITION_FAILED, message: Only a delivered}

  - name: "21. An exchanged item is of the same product"
    steps:
      - *sign-in
      - *read-delivered
      - *read-rugs
      - {<<: *bad-exchange, arguments: {<<: *for-blue, new_item_ids: [rug_red]}, message: same product}

  - name: "22. An exchanged item is available, and another variant"
    steps:
      - *sign-in
      - *read-delivered
      - *read-lamps
      - {<<: *bad-exchange, arguments: {<<: *for-blue, new_item_ids: [lamp_green]}, message: not available}
      - {<<: *bad-exchange, arguments: {<<: *for-blue, new_item_ids: [lamp_red]}, message: replace itself}

  - name: "21, 23. What was not read is not assumed, and a cheaper item needs no balance"
    steps:
      - *sign-in
      - *read-delivered
      - {<<: *bad-exchange, arguments: *for-blue, message: get_product_details}
      - <<: *read-other
        result:
          <<: *other
          items:
            - {item_id: lamp_blue, product_id: lamp, price: 40.3}
            - {item_id: lamp_plain, product_id: lamp, price: 20}
      - <<: *bad-exchange
        arguments: {<<: *for-blue, payment_method_id: gift_card_small}
        message: get_user_details
      - <<: *exchanged
        arguments: {<<: *for-blue, new_item_ids: [lamp_plain], payment_method_id: gift_card_small}

  - name: "23. A gift card covers an exchange's difference"
    steps:
      - *sign-in
      - *read-profile
      - *read-delivered
      - *read-lamps
      - <<: *bad-exchange
        arguments: {<<: *for-blue, new_item_ids: [lamp_gold], payment_method_id: gift_card_small}
        message: must cover
      - <<: *exchanged
        arguments: {<<: *for-blue, new_item_ids: [lamp_gold], payment_method_id: gift_card_large}
