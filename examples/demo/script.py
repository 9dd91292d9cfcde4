"""A morning at the shop's support desk, played as an agent would. All the data is made up."""

from toollatch import Client, Outcome, Reason

TOTALS = {
    "customer_1": {"W1042": 320, "W1057": 180, "W1063": 74.5},
    "customer_2": {"W2210": 129.9},
    "customer_3": {"W3381": 412.75},
    "customer_4": {"W4120": 58},
    "customer_5": {"W5503": 89, "W5517": 240},
    "customer_6": {"W6674": 385},
}
DELIVERED = {"W3381", "W4120", "W5517"}
NOT_NEEDED = "no longer needed"


class Chat:
    """One customer's conversation."""

    def __init__(self, client: Client, id: str, customer: str, approver: str = "desk-2") -> None:
        self._conversation = client.conversation(id, context={"customer": customer})
        self._customer, self._approver = customer, approver

    def call(self, tool, result=None, outcome=Outcome.SUCCEEDED, refused=None, **arguments):
        """Gets approval where the rules want it. `refused` is what is expected."""
        verdict = self._conversation.admit(tool, arguments, dry_run=True)
        approval = {"approved": True, "approver": self._approver}
        asks = verdict.reason == Reason.APPROVAL_NEEDED and refused != Reason.APPROVAL_NEEDED
        verdict = self._conversation.admit(tool, arguments, **(approval if asks else {}))
        assert verdict.reason == refused, verdict
        if verdict and outcome == Outcome.SUCCEEDED:
            self._conversation.record(verdict.run, arguments=arguments, result=result)
        elif verdict:
            self._conversation.record(verdict.run, outcome)
        return self

    def sign_in(self):
        return self.call("find_user_id_by_email", self._customer, email="someone@example.com")

    def read(self, order, **options):
        return self.call("get_order_details", self._order(order), order_id=order, **options)

    def cancel(self, order, reason=NOT_NEEDED, **options):
        result = self._order(order) | {"status": "cancelled"}
        return self.call("cancel_pending_order", result, order_id=order, reason=reason, **options)

    def send_back(self, order, method="paypal_1", **options):
        result = self._order(order) | {"status": "return requested"}
        tool = "return_delivered_order_items"
        return self.call(tool, result, order_id=order, payment_method_id=method, **options)

    def pay_by_card(self, order, **options):
        tool = "modify_pending_order_payment"
        return self.call(tool, order_id=order, payment_method_id="credit_card_7", **options)

    def _order(self, order):
        paid = {"amount": TOTALS[self._customer][order], "payment_method_id": "paypal_1"}
        return {
            "order_id": order,
            "user_id": self._customer,
            "status": "delivered" if order in DELIVERED else "pending",
            "items": [{"item_id": "lamp_red", "product_id": "lamp", "price": paid["amount"]}],
            "payment_history": [{"transaction_type": "payment", **paid}],
        }


def play(client: Client) -> None:
    missing, failed = Reason.PREREQUISITES_MISSING, Reason.CONDITION_FAILED
    used_up, unapproved = Reason.LIMIT_REACHED, Reason.APPROVAL_NEEDED

    # Refusals: the model acts before it knows who is asking, or against the shop's policy.
    chat = Chat(client, "chat-4801", "customer_4").read("W4120", refused=missing).sign_in()
    chat.read("W4120").cancel("W4120", refused=failed).send_back("W4120")
    chat = Chat(client, "chat-4807", "customer_6").read("W6674", refused=missing).sign_in()
    chat.read("W6674").cancel("W6674", "found it cheaper", refused=failed)
    chat.cancel("W6674", refused=unapproved).cancel("W6674")
    Chat(client, "chat-4809", "customer_5").read("W5503", refused=missing).read(
        "W5517", refused=missing
    )

    # A budget runs out, across one customer's conversations.
    Chat(client, "chat-4812", "customer_1").sign_in().read("W1042").cancel("W1042")
    chat = Chat(client, "chat-4815", "customer_1").read("W1057", refused=missing).sign_in()
    chat.read("W1057").cancel("W1057", refused=unapproved).cancel("W1057")
    chat.read("W1063").cancel("W1063", refused=used_up).cancel("W1063", refused=used_up)
    chat.call("transfer_to_human_agents", "Transfer successful")

    # The payment provider times out, twice. The model's second try is refused.
    chat = Chat(client, "chat-4820", "customer_2").sign_in().read("W2210")
    chat.pay_by_card("W2210", refused=unapproved).pay_by_card("W2210", outcome=Outcome.UNKNOWN)
    chat.pay_by_card("W2210", refused=used_up)
    chat = Chat(client, "chat-4826", "customer_3", "night-shift").sign_in().read("W3381")
    chat.send_back("W3381", outcome=Outcome.UNKNOWN)


def play_the_night(client: Client) -> None:
    # The card provider takes idempotency keys, so after a timeout the model may call again.
    chat, small = client.conversation("chat-4831"), {"invoice": "INV-2207", "amount": 84}
    first = chat.admit("charge", small, sends_key=True)
    chat.record(first.run, Outcome.UNKNOWN)
    second = chat.admit("charge", small, sends_key=True)
    assert second.key == first.key, second
    chat.record(second.run)

    # A large charge waits for an operator, who need not be in the chat.
    large = {"invoice": "INV-2214", "amount": 900, "note": "Annual plan, 12 seats"}
    assert client.conversation("chat-4835").admit("charge", large, sends_key=True).approval
