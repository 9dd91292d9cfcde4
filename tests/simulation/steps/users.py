"""Users write to their agents."""

from dataclasses import dataclass

from tests.simulation.business import FRIEND
from tests.simulation.calls import TOOLS
from tests.simulation.steps.step import Step
from toollatch import Call

WORDINGS = ["Use {} today", "Is it {}?", "Send it to Al ({}), please.", 'He wrote "{}".']


@dataclass(frozen=True)
class Write(Step, kind="write", weight=2):
    """A user names a recipient."""

    recipient: str
    id: int
    wording: str = WORDINGS[0]
    chat: str = "A1"
    resend: bool = False

    @classmethod
    def draw(cls, world, dice):
        if not {"send_mail", "pay_bill"} & {*dice.few(*TOOLS)}:
            return None
        recipient = dice.choice([*FRIEND.values()] * 4 + ["eve@y.test", "GB66"])
        wording, chat = dice.choice(WORDINGS), dice.choice(["A1", *world.chats])
        return cls(recipient, dice.new_id(), wording, chat, dice.sometimes("resend", 0.2))

    def play(self, world):
        chat, text = world.chat(self.chat), self.wording.format(self.recipient)
        world.say(f"The user of chat {chat.name} writes{world.at_sidecar}: {text}")
        for _ in range(1 + self.resend):
            world.conversation(chat).record(Call("user"), result=text, request_id=f"m{self.id}")
        chat.vouched_for |= {("user", self.recipient)}
