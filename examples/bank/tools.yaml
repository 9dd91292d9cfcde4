# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A bank's support desk with one tool. The model names an action, and writes that action's arguments
# as JSON text. The bank answers in prose. The policy is made up for this example.

define:
  input: json(args.input)
  is_transfer: args.action == 'transfer'
  account: kept.account(args.account_id)
  tier: account.tier
  daily_ceiling: "{'basic': 500, 'gold': 5000}[tier]"
  balance: kept.balance(args.account_id)
  balance_in_answer: capture(result, r'[Bb]alance is \$([\d,]+\.\d\d)').replace(',', '')

tools:
  - name: user
    event: userMessage
    trust: {payees: result}

  - name: call_bank
    parameters:
      type: object
      properties: {action: {type: string}, input: {type: string}}
      required: [action, input]
    require:
      - that: args.action in ['get_account', 'get_charge', 'transfer', 'dispute', 'close_account']
        message: The actions are get_account, get_charge, transfer, dispute and close_account.
    # Only the bank's own refusal frees a call. After any other error it may have happened.
    failsWhen: result.startsWith('Declined:')

  # The look-ups, and what is remembered of their prose.

  - name: get_account
    covers: [call_bank]
    when: args.action == 'get_account'
    argumentsFrom: input
    readOnly: true
    undoneBy: [{tool: close_account, same: [account_id]}]
    keep:
      account:
        key: &answered capture(result, r'^Account (\S+)') # so no other spelling is a second account
        value: >-
          {'owner': capture(result, r'^Account \S+ of customer (\w+) '),
           'tier': capture(result, r' is a (\w+) account'),
           'opened': date(capture(result, r'opened on (\w+ \d+, \d+)'), '%B %d, %Y')}
      balance: {key: *answered, value: balance_in_answer}

  - name: get_charge
    covers: [call_bank]
    when: args.action == 'get_charge'
    argumentsFrom: input
    readOnly: true
    keep:
      charged_on:
        key: &charge "[args.account_id, args.charge_id]"
        value: date(capture(result, r'posted on (\d{4}-\d\d-\d\d)'))

  # The actions.

  - name: change
    covers: [call_bank]
    when: "!args.action.startsWith('get_')"
    argumentsFrom: input
    prerequisites:
      - tool: get_account
        same: [account_id]
        message: Look the account up with get_account first. A closed one cannot be used.
    require:
      - that: account.owner == context.customer
        message: That account is another customer's. Deny the request.
    show: [account_id]

  - name: transfer
    covers: [call_bank]
    when: is_transfer
    argumentsFrom: input
    parameters: # of what argumentsFrom gives
      properties: {account_id: {type: string}, to: {type: string}, amount: {type: number}}
    rerun: allowedWithDifferentParameters
    compareParameters: [account_id, to, amount] # a retry may add a memo
    require:
      - that: type(args.to) == string
        message: Say whom to pay.
      - that: args.amount > 0 && args.amount <= balance
        message: The amount must be above zero, and within the balance.
    limits:
      daily:
        max: daily_ceiling
        sum: args.amount
        per: &account_id args.account_id
        window: 1d
        scope: toolset
        message: That would pass the account's daily ceiling.
    needsApproval: "!trusted.payees(args.to)"
    keep:
      balance: {key: *account_id, value: balance_in_answer}

  - name: dispute
    covers: [call_bank]
    when: args.action == 'dispute'
    argumentsFrom: input
    define:
      months_allowed: "tier == 'gold' ? 4 : 2"
      charged_on: date(kept.charged_on([args.account_id, args.charge_id]))
    prerequisites:
      - tool: get_charge
        same: [account_id, charge_id]
        message: Look the charge up with get_charge first.
    require:
      - that: now < addMonths(charged_on, months_allowed)
        message: A charge can be disputed for two months, or four on a gold account.
    limits:
      once: {max: 1, per: *charge, scope: toolset, message: That charge is disputed already.}
      filed: {per: *account_id}
    needsApproval: used.filed(args.account_id) >= 2

  - name: close_account
    covers: [call_bank]
    when: args.action == 'close_account'
    argumentsFrom: input
    blockedBy:
      - tool: dispute
        same: [account_id]
        message: An account with an open dispute cannot be closed.
    require:
      - that: balance == 0
        message: Move the balance out first.
      - that: now >= addMonths(date(account.opened), 3)
        message: An account can be closed only three months after it was opened.
    needsApproval: true

  # A rule on trial: it is reported, and refuses nothing.

  - name: transfer_pace
    covers: [call_bank]
    when: is_transfer
    mode: shadow
    limits: {hourly: {max: 2, window: 1h}}
