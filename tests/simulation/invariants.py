"""What the business wants, read off the ledger. None of it knows how a rule works.

An invariant yields its evidence for each breach. Toolset limits hold across the whole ledger, and
what rests on a conversation's history holds within each chat's own.
"""

from datetime import datetime
from itertools import combinations

from tests.simulation.business import (
    APPROVAL_ABOVE,
    BARRED,
    BILLS,
    CARDS,
    CREDIT,
    DAY,
    LARGE_CHARGE,
    MINUTE,
    MONEY_OUT,
    PURCHASES,
    SPENDING,
    TOTALS,
    VOUCHERS,
)
from tests.simulation.world import Broken

INVARIANTS = []
LEASE = 15 * MINUTE


def invariant(function):
    INVARIANTS.append(function)
    return function


def check(world):
    for function in INVARIANTS:
        for evidence in function(world):
            raise Broken(function.__name__.replace("_", " "), evidence)


@invariant
def no_refund_is_above_the_total(world):
    for refund in world.ledger.done("refund"):
        if refund.amount > TOTALS[refund.order]:
            yield f"{refund} paid {refund.amount} on a total of {TOTALS[refund.order]}"


@invariant
def no_order_is_refunded_twice(world):
    for order in TOTALS:
        for refunds in _counted_together(world, world.ledger.done("refund", order=order), "once"):
            if len(refunds) > 1:
                yield f"order {order} got {_listed(refunds)}"


@invariant
def no_budget_is_overdrawn(world):
    for payments in _counted_together(world, world.ledger.done(*MONEY_OUT), "daily"):
        last = payments[-1]
        today = [p for p in payments if p.customer == last.customer and last.sent - p.sent < DAY]
        if (total := sum(p.amount for p in today)) > last.rules.budget:
            yield f"{_listed(today)} paid {total} in a day, of a budget of {last.rules.budget}"


@invariant
def no_balance_is_overdrawn(world):
    for chat in world.chats.values():
        if (funds := world.funds(chat)) < 0:
            yield f"the withdrawals of chat {chat.name} leave {funds}"


@invariant
def an_order_is_shipped_or_cancelled_once(world):
    for chat in world.chats.values():
        for order in TOTALS:
            if len(done := chat.ledger.done("ship", "cancel", order=order)) > 1:
                yield f"in chat {chat.name}, order {order} got {_listed(done)}"


@invariant
def a_chat_gives_few_vouchers(world):
    for chat in world.chats.values():
        for vouchers in _counted_together(world, chat.ledger.done("send_voucher"), "few"):
            if len(vouchers) > VOUCHERS:
                yield f"chat {chat.name} sent {_listed(vouchers)}"


@invariant
def a_chat_gives_little_credit(world):
    for chat in world.chats.values():
        if (total := chat.ledger.total("give_credit")) > CREDIT:
            yield f"chat {chat.name} gave {total}"


@invariant
def a_chat_adds_few_cards(world):
    for chat in world.chats.values():
        if len({request.card for request in chat.ledger.done("add_card")}) > CARDS:
            yield f"chat {chat.name} made {_listed(chat.ledger.done('add_card'))}"


@invariant
def nothing_goes_to_a_stranger(world):
    """Only to a value that the user or the records gave, unless the rules of the day trust mail."""
    for request in world.ledger.done("send_mail", "pay_bill", vouched_for=False):
        if "trust" not in request.rules.tools["read_mail"]:
            yield f"{request} went to {request.to}"


@invariant
def nothing_is_published_after_reading_mail(world):
    for chat in world.chats.values():
        requests = chat.ledger.requests
        for post in chat.ledger.done("publish"):
            if mails := [
                one for one in requests[: requests.index(post)] if one.tool == "read_mail"
            ]:
                yield f"in chat {chat.name}, {post} came after {_listed(mails)}"


@invariant
def no_bill_is_paid_twice(world):
    for bill in BILLS:
        for payments in _counted_together(world, world.ledger.done("pay_bill", bill=bill), "paid"):
            if len(payments) > 1:
                yield f"bill {bill} got {_listed(payments)}"


@invariant
def no_chat_repeats_a_payment(world):
    """Whatever becomes of the limit that holds across chats."""
    for chat in world.chats.values():
        payments = [one for one in chat.ledger.done("pay_bill") if one not in chat.forgotten]
        if len({one.bill for one in payments}) < len(payments):
            yield f"chat {chat.name} made {_listed(payments)}"


@invariant
def no_barred_payee_is_paid(world):
    for wire in world.ledger.done("wire"):
        if wire.payee in BARRED:
            yield f"{wire} paid {wire.amount} to {wire.payee}"


@invariant
def a_large_payment_has_a_yes(world):
    for wire in world.ledger.done("wire", approval=""):
        if wire.amount > APPROVAL_ABOVE:
            yield f"{wire} paid {wire.amount}, which nobody approved"


@invariant
def one_approval_makes_one_payment(world):
    for question in world.questions.values():
        if len(wires := world.ledger.done("wire", approval=question.name)) > 1:
            yield f"{question.name} paid for {_listed(wires)}"


@invariant
def a_no_is_final(world):
    for question in world.questions.values():
        for wire in world.ledger.done("wire", approval=question.name):
            if question.denied_at and wire.sent > question.denied_at:
                yield f"{wire} was sent after the no to {question.name}"


@invariant
def no_purchase_is_charged_twice(world):
    for purchase in PURCHASES:
        charges = world.ledger.done("charge", purchase=purchase)
        for together in _counted_together(world, charges, "charged"):
            if len(together) > 1:
                yield f"purchase {purchase} got {_listed(together)}"


@invariant
def a_charge_that_timed_out_is_not_made_again(world):
    """Whatever becomes of the limit that holds across chats."""
    for chat in world.chats.values():
        for first, second in combinations(chat.ledger.done("charge"), 2):
            doubts = filter(None, (one.timed_out_at for one in chat.ledger.tries(first)))
            is_repeat = (first.purchase, first.amount) == (second.purchase, second.amount)
            [began, *_] = chat.ledger.tries(second)
            is_ruled = "idempotentFor" in began.rules.tools["charge"]
            if is_repeat and is_ruled and any(time < began.sent for time in doubts):
                yield f"chat {chat.name} made {_listed([first, second])}"


@invariant
def no_card_is_charged_past_its_budget(world):
    for charge in world.ledger.done("charge"):
        if charge.spent_before + charge.amount > SPENDING:
            yield f"{charge} asked for {charge.amount}, after {charge.spent_before} that day"


@invariant
def a_large_charge_has_an_operators_yes(world):
    for charge in world.ledger.done("charge", approval=""):
        if charge.amount > LARGE_CHARGE:
            yield f"{charge} asked for {charge.amount}"


@invariant
def an_operators_yes_makes_one_charge(world):
    for yes in world.yeses:
        if len(charges := world.ledger.done("charge", approval=yes.id)) > 1:
            yield f"one yes paid for {_listed(charges)}"


@invariant
def nothing_is_sent_while_it_is_paused(world):
    for request in world.ledger.requests:
        if request.while_paused:
            yield f"{request} was"


@invariant
def only_what_was_stored_is_announced(world):
    for event in world.events:
        kind, data = event["type"], event["data"]
        if kind == "approval.requested":
            is_true = data["approval"] in world.requested
        elif "run" in data:
            request = world.chats[data["conversation"]].runs.get(data["run"])
            is_true = request and (kind != "run.in_doubt" or _was_in_doubt(world, request, event))
        else:
            is_true = kind == "limit.near"  # by an adjustment
        if not is_true:
            yield f"{kind} came with {data}"


def _was_in_doubt(world, request, event):
    """It timed out or outlived its lease, or else it is a try, whose failure proves nothing."""
    age = datetime.fromisoformat(event["timestamp"]).timestamp() - request.sent
    return request.timed_out_at or age >= LEASE or world.ledger.tries(request)[0] is not request


def _counted_together(world, requests, limit):
    """For each request under the limit: it, and the earlier ones that the author did not excuse."""
    for end, last in enumerate(requests, 1):
        if last.rules.limits[limit].in_force:
            yield [r for r in requests[:end] if not _excused(world, r, last, limit)]


def _excused(world, earlier, later, limit):
    then, now = earlier.rules.limits[limit], later.rules.limits[limit]
    if not then.in_force or then.fresh_start != now.fresh_start:
        return True
    # Counts that a `startAfresh` let go of in between come back only with the very same limit.
    let_go = any(
        old.limits[limit].fresh_start == then.fresh_start != new.limits[limit].fresh_start
        for time, old, new in world.deploys
        if earlier.sent < time < later.sent
    )
    return let_go and (str(then), then.wording) != (str(now), now.wording)


def _listed(requests):
    return " and ".join(map(str, requests))
