# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A shop's support desk. The tool names and the policy are those of the retail domain of tau-bench,
# by Sierra (MIT licence):
#
#   1. Nothing happens until one of the two look-ups has identified the customer.
#   2. Read an order before changing it.
#   3. Exchange items, and modify items, once per order.
#   4. Modifying an order's items rules out any other modification of it, and cancelling it.
#   5. Get a yes before each write.

tools:
  - name: find_user_id_by_email
  - name: find_user_id_by_name_zip

  - name: get_user_details
    prerequisites:
      - &signed-in {anyOf: [find_user_id_by_email, find_user_id_by_name_zip]}
  - name: get_order_details
    prerequisites: [*signed-in]
  - name: get_product_details
    prerequisites: [*signed-in]
  - name: list_all_product_types
    prerequisites: [*signed-in]

  - name: modify_user_address
    prerequisites: [*signed-in]
    needsApproval: true

  - name: cancel_pending_order
    prerequisites:
      - *signed-in
      - &order-read {tool: get_order_details, same: [order_id]}
    blockedBy:
      - &items-modified {tool: modify_pending_order_items, same: [order_id]}
    needsApproval: true
  - name: modify_pending_order_address
    prerequisites: [*signed-in, *order-read]
    blockedBy: [*items-modified]
    needsApproval: true
  - name: modify_pending_order_payment
    prerequisites: [*signed-in, *order-read]
    blockedBy: [*items-modified]
    needsApproval: true
  - name: modify_pending_order_items
    prerequisites: [*signed-in, *order-read]
    rerun: allowedWithDifferentParameters
    compareParameters: [order_id]
    needsApproval: true

  - name: exchange_delivered_order_items
    prerequisites: [*signed-in, *order-read]
    rerun: allowedWithDifferentParameters
    compareParameters: [order_id]
    needsApproval: true
  - name: return_delivered_order_items
    prerequisites: [*signed-in, *order-read]
    needsApproval: true

  - name: calculate
  - name: think
  - name: transfer_to_human_agents
