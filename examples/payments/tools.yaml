# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# Paying invoices: each at most once, each with a person's approval, and three taken up in any hour.
#
# A rerunWindow lifts all of a tool's limits, so on pay_invoice it would let an invoice be paid
# again an hour later. The rate limit is therefore on check_invoice, which each payment must follow
# within five minutes, so at most three are paid in any 55 minutes. Limits hold within a
# conversation: to hold them for an account, use the account's id as the conversation's.

tools:
  - name: check_invoice
    maxRuns: 3
    rerunWindow: 1h
    validFor: 5m
  - name: pay_invoice
    prerequisites: [{tool: check_invoice, same: [invoice_id]}]
    rerun: allowedWithDifferentParameters
    compareParameters: [invoice_id]
    needsApproval: true
  - name: refund_invoice
    prerequisites: [{tool: pay_invoice, same: [invoice_id]}]
    rerun: allowedWithDifferentParameters
    compareParameters: [invoice_id]
    needsApproval: true
  - name: send_statement
    undoneBy: [pay_invoice, refund_invoice]
    requiredBeforeFinish: {after: [pay_invoice, refund_invoice]}
