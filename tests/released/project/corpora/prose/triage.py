from pydantic import BaseModel

from pytest_okn.api import Citation
from pytest_okn.api import Defect
from pytest_okn.api import Domain
from pytest_okn.api import Extracted
from pytest_okn.api import Violation
from pytest_okn.api import Violations


class Decision(Extracted):
    ticket: Citation
    priority: str


class Note(BaseModel):
    decisions: list[Decision]


def outages_are_urgent(note, packet) -> Violations:
    outages = {ticket["id"] for ticket in packet["tickets"] if ticket["outage"]}
    for decision in note.decisions:
        if decision.ticket in outages and decision.priority != "urgent":
            found = Violation(check="outages_are_urgent", object=decision.id, message="is lax")
            yield found.object, found.message


def play_down(note, packet):
    note.decisions[0].priority = "normal"
    return note.decisions[0]


LAX = Defect(
    name="lax", check=outages_are_urgent, instruction="Play it down.", line_budget=1, seed=play_down
)
TRIAGE = Domain(objects=Note, checks=[outages_are_urgent], defects=[LAX])
