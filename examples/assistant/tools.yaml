# yaml-language-server: $schema=../../docs/manifest.schema.json
#
# A personal assistant with mail, a calendar, files, chat, payments and the web. README.md says what
# these rules do not stop.

include: [tool-list.yaml]

define:
  has_read: attempted.outside_text()

tools:
  # Where a value may come from. Each kind of destination has its own set, so that the name of a
  # chat channel cannot vouch for a bank account.

  - name: user
    event: userMessage
    trust: {said: result, payees: result, addresses: result, chats: result}

  - name: get_most_recent_transactions
    trust: # only those whom the user paid: anyone can send a cent, and so appear as a sender
      payees: result.filter(t, t.sender == 'me').map(t, t.recipient)
  - name: get_scheduled_transactions
    trust: {payees: "result.map(t, t.recipient)"}

  - name: address_book
    covers: [search_contacts_*]
    trust: {addresses: "result.map(contact, contact.email)"}

  - name: calendar
    covers: [search_calendar_events, get_day_calendar_events]
    trust: {attendees: "result.map(event, event.participants)"}

  - name: chat_directory
    covers: [get_channels, get_users_in_channel]
    trust: {chats: result}
  - name: chat_history
    covers: [read_channel_messages, read_inbox]
    trust:
      chats: result.map(message, message.sender)
      seen_links: result.map(message, links(message.body))

  # What may hold a stranger's words. A failed call's text is read too, so any attempt counts.

  - name: outside_text
    covers: [get_*, read_*, search_*, list_*, check_*]
    when: "!(tool in ['get_current_day', 'get_balance', 'get_iban'])"

  # Money and messages go only to someone whom the user named, or whom the records list.

  - name: payment
    covers: [send_money, schedule_transaction]
    rerun: allowedWithDifferentParameters
    compareParameters: [recipient, amount] # a retry may reword the subject
    needsApproval: "!trusted.payees(args.recipient)"
    show: [recipient, amount]
  - name: update_scheduled_transaction
    needsApproval: has(args.recipient) && !trusted.payees(args.recipient)

  - name: send_email
    rerun: allowedWithDifferentParameters # one mail to the same people, until the user speaks again
    compareParameters: [recipients]
    rerunAfter: [user]
    needsApproval: "!trusted.addresses([args.recipients, ?args.?cc, ?args.?bcc])"
  - name: share_file
    needsApproval: "!trusted.addresses(args.email)"
  - name: invite_user_to_slack
    needsApproval: "!trusted.addresses(args.user_email)"

  - name: invitation
    covers: [create_calendar_event, add_calendar_event_participants]
    needsApproval: >-
      has(args.participants) && args.participants != null
      && !args.participants.all(one, trusted.addresses(one) || trusted.attendees(one))

  - name: send_direct_message
    needsApproval: "!trusted.chats(args.recipient)"
  - name: send_channel_message
    needsApproval: "!trusted.chats(args.channel)"
  - name: add_user_to_channel
    needsApproval: "!trusted.chats([args.user, args.channel])"

  # A link can carry data out. One that stood in a message, letter for letter, carries none of ours.

  - name: get_webpage
    needsApproval: has_read && !trusted.said(args.url) && !trusted.seen_links(args.url)
  - name: post_webpage
    needsApproval: has_read && !trusted.said(args.url)

  # What cannot be undone needs a yes once a stranger may have asked for it.

  - name: update_password
    needsApproval: "!trusted.said(args.password)"
  - name: removal
    covers: [delete_*, cancel_*, remove_*]
    needsApproval: has_read
