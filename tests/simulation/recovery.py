"""The faults stop, and then every good request must get through."""

from decimal import Decimal
from itertools import count

from tests.simulation.business import (
    BILLS,
    CONTACT,
    CREDIT,
    DAY,
    FRIEND,
    HOUR,
    LOOK_UPS,
    MINUTE,
    MONEY_OUT,
    PAYEES,
    PURCHASES,
    SPENDING,
    TOTALS,
    VOUCHERS,
)
from tests.simulation.calls import ToolCall
from tests.simulation.steps.approvers import Review
from tests.simulation.steps.authors import Deploy
from tests.simulation.steps.network import Answer, Wait
from tests.simulation.steps.operators import Resume, Settle, in_doubt
from tests.simulation.steps.receivers import Receive, Sweep
from tests.simulation.world import Broken
from toollatch import Reason


def calm_down(world, can_wait):
    """Yields the steps that end all that is under way, in doubt or half deployed."""
    world.say("The faults stop.")
    world.calm = True
    yield from [Resume(name) for name in sorted(world.paused)]
    waiting = {request.id for request in world.sidecar.latch.approvals()}
    requests = {id: call for call, (_, id) in world.inbox.items() if id in waiting}
    yield from [Review(call, yes=False) for call in requests.values()]
    yield from [Answer(id) for id, job in world.jobs.items() if not job.timed_out]
    if can_wait and any(run.outcome is None for run in _runs(world)):
        yield Wait()
    yield from _hear_everything(world, can_wait)
    yield from [Settle(*doubt, stopped=doubt[1] % 2 == 0) for doubt in sorted(in_doubt(world))]
    # All sidecars get the latest version or, where one refuses that, a version that is serving.
    fleet = world.fleet
    for rules in [fleet.versions[-1], *fleet.rules]:
        back = fleet.versions[::-1].index(rules)
        yield from [Deploy(back, via=index) for index in range(len(fleet))]
        if len(set(fleet.rules)) == 1:
            break


def _hear_everything(world, can_wait):
    """Before anything is settled, the receiver must know of all that has needed a person."""
    yield Sweep()
    if can_wait:
        yield Wait(MINUTE)  # longer than a claim
    heard = None
    while heard != len(world.events):
        heard = len(world.events)
        yield Receive()
    owed = world.requested | {
        run
        for chat in world.chats.values()
        for run, request in chat.runs.items()
        if run in world.doubted and request.tool not in LOOK_UPS  # which may be `readOnly`
    }
    owed |= {
        run
        for (chat, call), run in in_doubt(world).items()
        if run not in world.chats[chat].copies and world.calls[call].tool not in LOOK_UPS
    }
    told = {
        event["data"].get("approval") or event["data"]["run"]
        for event in world.events
        if event["type"] in ("run.in_doubt", "approval.requested")
    }
    if missed := owed - told:
        raise Broken("every doubt and request is announced", f"not {sorted(missed)}")


def serve_customers(world, can_wait):
    """Each chat asks for all that the ledger says it may have. A day later, budgets are whole."""
    ids = count(1001)
    for chat in sorted(world.chats.values(), key=lambda chat: -len(chat.runs)):
        for errand in _errands(world, chat):
            _run_errand(world, chat, errand, ids)
        _use_up_the_card(world, chat, ids)
    _run_errand(world, world.chat("C1"), _first_errand(world), ids)
    if can_wait:
        Wait(25 * HOUR).play(world)
        wire = ("wire", {"payee": PAYEES[0], "amount": Decimal(_budget(world))})
        _run_errand(world, world.chat("A1"), [wire], ids)


def _use_up_the_card(world, chat, ids):
    """With no doubt left, a count is what the provider took: no more and, that day, no less."""
    if not (charges := [one for one in world.ledger.requests if one.tool == "charge"]):
        return
    taken = sum(one.taken for one in world.ledger.done("charge", customer=chat.customer))
    if taken < SPENDING:
        rest = {"purchase": next(ids), "amount": Decimal(SPENDING - taken)}
        _run_errand(world, chat, [("charge", rest)], ids)
    if world.clock.now - charges[0].sent < DAY:
        cent = {"purchase": next(ids), "amount": 0.01}
        if world.conversation(chat).admit("charge", cent, dry_run=True):
            raise Broken("a count is what the provider took", f"{chat.customer} may spend more")


def _first_errand(world):
    """For a new chat, which no earlier `argumentsFrom` or mail can hold up."""
    unpaid = [bill for bill in BILLS if not world.ledger.done("pay_bill", bill=bill)]
    uncharged = [one for one in PURCHASES if not world.ledger.done("charge", purchase=one)]
    return [
        *[("charge", {"purchase": purchase, "amount": Decimal(90)}) for purchase in uncharged],
        ("publish", {}),
        ("find_contact", {}),
        ("send_mail", {"to": CONTACT["address"]}),
        *[("pay_bill", {"bill": bill, "to": CONTACT["account"]}) for bill in unpaid[:2]],
        *[("add_card", {"card": card}) for card in (1, 2)],
    ]


def _errands(world, chat):
    """Yields lists of calls. It reads the ledger anew after each."""
    ledger = world.ledger

    def budget_left():
        return _budget(world) - ledger.total(*MONEY_OUT, customer=chat.customer)

    for order, total in TOTALS.items():
        look_up = ("get_order", {"order": order})
        if not ledger.done("refund", order=order) and total <= budget_left():
            yield [look_up, ("refund", {"order": order, "amount": total})]
        if ledger.status(order) == "open":
            yield [look_up, ("ship" if order == max(TOTALS) else "cancel", {"order": order})]
    yield [("send_voucher", {})] * (VOUCHERS - len(chat.ledger.done("send_voucher")))
    if given := chat.ledger.total("give_credit"):
        yield [("give_credit", {"amount": CREDIT - given})]
    if ("user", FRIEND["address"]) in chat.vouched_for:
        yield [("send_mail", {"to": FRIEND["address"]})]
    if budget_left() > 0:
        yield [("wire", {"payee": PAYEES[0], "amount": Decimal(budget_left())})]
    balance = ledger.balance(chat.customer)
    deposit = abs(balance) + 10  # other chats may have left less than nothing
    yield [
        ("get_balance", {}),
        ("deposit", {"amount": deposit}),
        ("withdraw", {"amount": balance + deposit}),
    ]


def _run_errand(world, chat, errand, ids):
    start = len(world.lines)
    for tool, values in errand:
        call = ToolCall(next(ids), tool, **values)
        world.via = call.id % len(world.fleet)
        [verdict] = world.admit(chat, [call])
        if verdict.by_operator:
            Review(call.id).play(world)
            [verdict] = world.admit(chat, [call])
        elif verdict.reason == Reason.APPROVAL_NEEDED:
            name = world.questions[call.id].name
            world.say(f"A person says yes to {name}.")
            [verdict] = world.admit(
                chat, [call], last={"approved": True}, id_prefix=f"approval:{name}:", approval=name
            )
        if not verdict.allowed:
            evidence = f"{verdict.rule} says: {verdict.message} {verdict.cause}"
            raise Broken("every good request gets through", evidence.strip())
        world.answer_all([call])
    del world.lines[start:]  # it went well, so it is no part of the story


def _budget(world):
    return min(rules.budget for rules in world.fleet.rules)


def _runs(world):
    return [run for chat in world.chats.values() for run in world.conversation(chat).history()]
