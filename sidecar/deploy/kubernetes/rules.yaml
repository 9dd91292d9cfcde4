# Running sidecars pick up a change to this ConfigMap by themselves.
apiVersion: v1
kind: ConfigMap
metadata:
  name: toollatch-rules
data:
  tools.yaml: |
    tools:
      - name: get_invoice
      - name: pay_invoice
        prerequisites: [{tool: get_invoice, same: [invoice_id]}]
        limits:
          once: {max: 1, per: [args.invoice_id], scope: toolset} # in all conversations
