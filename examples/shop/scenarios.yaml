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
      - call: get_order_details
        arguments: {order_id: A}
        refused: PREREQUISITES_MISSING
        because: [find_user_id_by_email, find_user_id_by_name_zip]
      - {call: modify_user_address, approved: true, refused: PREREQUISITES_MISSING}

  - name: "1. Either way signs the customer in, if it finds them"
    steps:
      - {call: find_user_id_by_email, arguments: {email: nobody@example.com}, outcome: failed}
      - {call: get_user_details, refused: PREREQUISITES_MISSING}
      - call: find_user_id_by_name_zip
      - call: get_user_details

  - name: "2. Only an order that was read can be changed"
    steps:
      - &sign-in {call: find_user_id_by_email}
      - hidden: [cancel_pending_order, return_delivered_order_items]
      - &read-a {call: get_order_details, arguments: {order_id: A}}
      - call: cancel_pending_order
        <<: &unread
          arguments: {order_id: B}
          approved: true
          refused: PREREQUISITES_MISSING
          because: [get_order_details]
      - {call: modify_pending_order_address, <<: *unread}
      - {call: modify_pending_order_payment, <<: *unread}
      - {call: modify_pending_order_items, <<: *unread}
      - {call: exchange_delivered_order_items, <<: *unread}
      - {call: return_delivered_order_items, <<: *unread}
      - {call: cancel_pending_order, arguments: {order_id: A}, approved: true}

  - name: "2. A change waits for a read in the same turn"
    steps:
      - *sign-in
      - together:
          - *read-a
          - call: cancel_pending_order
            arguments: {order_id: A}
            approved: true
            refused: PREREQUISITES_RUNNING

  - name: "3. Items are exchanged once per order"
    steps:
      - *sign-in
      - *read-a
      - &read-b {call: get_order_details, arguments: {order_id: B}}
      - call: exchange_delivered_order_items
        arguments: {order_id: A, item_ids: [lamp]}
        approved: true
      - call: exchange_delivered_order_items
        arguments: {order_id: A, item_ids: [kettle]}
        approved: true
        refused: SAME_PARAMETERS
      - call: exchange_delivered_order_items
        arguments: {order_id: B, item_ids: [lamp]}
        approved: true

  - name: "3. Items are modified once per order, and a failed try does not count"
    steps:
      - *sign-in
      - *read-a
      - call: modify_pending_order_items
        arguments: {order_id: A, item_ids: [no-such-item]}
        approved: true
        outcome: failed
      - &modify-a
        call: modify_pending_order_items
        arguments: {order_id: A, item_ids: [lamp]}
        approved: true
      - call: modify_pending_order_items
        arguments: {order_id: A, item_ids: [kettle]}
        approved: true
        refused: SAME_PARAMETERS

  - name: "4. Modifying its items closes an order, and no other"
    steps:
      - *sign-in
      - *read-a
      - *read-b
      - *modify-a
      - call: cancel_pending_order
        <<: &closed
          arguments: {order_id: A}
          approved: true
          refused: BLOCKED
          because: [modify_pending_order_items]
      - {call: modify_pending_order_address, <<: *closed}
      - {call: modify_pending_order_payment, <<: *closed}
      - {call: cancel_pending_order, arguments: {order_id: B}, approved: true}

  - name: "5. Each write needs its own yes"
    steps:
      - *sign-in
      - *read-a
      - {call: modify_pending_order_address, arguments: {order_id: A}, approved: true}
      - call: modify_pending_order_address
        <<: &unapproved {arguments: {order_id: A}, refused: APPROVAL_NEEDED}
      - {call: modify_pending_order_payment, <<: *unapproved}
      - {call: modify_pending_order_items, <<: *unapproved}
      - {call: cancel_pending_order, <<: *unapproved}
      - {call: exchange_delivered_order_items, <<: *unapproved}
      - {call: return_delivered_order_items, <<: *unapproved}
      - {call: modify_user_address, refused: APPROVAL_NEEDED}
